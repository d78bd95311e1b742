#include "r_entries.h"

#include <numeric>

#include "device/transfer.h"
#include "r_arrays.h"
#include "r_values.h"
#include "train/observations.h"
#include "train/trainer.h"

namespace tnr::r::entry {
namespace {

constexpr const char* kPredictor = "predictor";
constexpr const char* kTrainer = "trainer";

// From R's row numbers to positions. NULL is every row.
std::vector<int64_t> positions_from_r(SEXP rows, int64_t available) {
  std::vector<int64_t> positions(rows == R_NilValue ? available : Rf_xlength(rows));
  std::iota(positions.begin(), positions.end(), 0);
  if (rows == R_NilValue) return positions;
  const Tensor numbers = borrow_array(rows);
  assign(numbers,
         borrow(positions.data(), {DType::int64, numbers.shape()}, column_major(numbers.rank())));
  for (int64_t& position : positions) {
    if (position < 1 || position > available) {
      fail(ErrorKind::index, {"There is no row ", position, " among ", available, "."});
    }
    --position;
  }
  return positions;
}

RowSelection selection_from_r(SEXP x, SEXP rows) {
  const Tensor array = borrow_array(x);
  return {array, positions_from_r(rows, array.shape()[0])};
}

std::vector<double> per_channel(SEXP values, int64_t channels, double fallback) {
  if (values == R_NilValue) return std::vector<double>(channels, fallback);
  if (Rf_xlength(values) != channels) {
    fail(ErrorKind::shape, {"The data has ", channels, " columns or channels, but its scaling has ",
                            Rf_xlength(values), "."});
  }
  return Rcpp::as<std::vector<double>>(values);
}

Model model_from_r(SEXP model) {
  SEXP values = element(model, "values");
  Model result{unwrap_values(element(model, "outputs")),
               unwrap_values(element(model, "inputs")),
               unwrap_values(element(model, "weights")),
               {}};
  for (R_xlen_t i = 0; i < list_length(values); ++i) {
    SEXP value = VECTOR_ELT(values, i);
    result.values.push_back(is_value(value) ? numbers_of(unwrap_value(value))
                                            : borrow_array(value));
  }
  return result;
}

tnr_optimizer_params optimizer_from_r(SEXP optimizer) {
  const std::string kind = string_from_r(element(optimizer, "kind"));
  if (kind != "sgd" && kind != "rmsprop" && kind != "adam") {
    fail(ErrorKind::argument, {"There is no optimizer \"", kind, "\"."});
  }
  const auto number = [&](const char* name) { return Rcpp::as<double>(element(optimizer, name)); };
  const int adaptive = kind == "adam" ? TNR_OPTIMIZER_ADAM : TNR_OPTIMIZER_RMSPROP;
  return {kind == "sgd" ? TNR_OPTIMIZER_SGD : adaptive,
          number("beta1"),
          number("beta2"),
          number("epsilon"),
          number("l2"),
          number("decay")};
}

SEXP wrap_tensors(const Tensors& tensors) { return wrap_values({tensors.begin(), tensors.end()}); }

}  // namespace

SEXP moments(SEXP x, SEXP rows) {
  const std::vector<ChannelMoments> found =
      channel_moments(selection_from_r(x, rows), interrupt_poll());
  const auto column = [&](auto field) {
    std::vector<double> values;
    values.reserve(found.size());
    for (const ChannelMoments& channel : found)
      values.push_back(static_cast<double>(channel.*field));
    return Rcpp::wrap(values);
  };
  return Record()
      .add("mean", column(&ChannelMoments::mean))
      .add("sd", column(&ChannelMoments::deviation))
      .add("missing", column(&ChannelMoments::missing))
      .add("infinite", column(&ChannelMoments::infinite))
      .list();
}

SEXP observations(SEXP x, SEXP rows, SEXP center, SEXP scale, SEXP dtype) {
  const RowSelection selection = selection_from_r(x, rows);
  const Tensor tensor = standardized_rows(selection, per_channel(center, selection.channels(), 0),
                                          per_channel(scale, selection.channels(), 1),
                                          dtype_named(string_from_r(dtype)), interrupt_poll());
  return wrap_value(Value(tensor));
}

SEXP predictor(SEXP model, SEXP device) {
  Device& target = device_from_r(device);
  return make_handle(
      std::make_shared<Predictor>(copy_to_device(model_from_r(model), target),
                                  std::make_shared<Arena>(target), Predictor::Weights::fixed),
      kPredictor);
}

SEXP predict(SEXP predictor, SEXP data, SEXP batch_size) {
  return wrap_tensors(handle_as<Predictor>(predictor, kPredictor)
                          ->predict(unwrap_tensors(data), integer_from_r(batch_size, "batch_size"),
                                    interrupt_poll()));
}

SEXP trainer(SEXP model, SEXP data, SEXP optimizer, SEXP batch_size, SEXP seed, SEXP device) {
  return make_handle(std::make_shared<Trainer>(model_from_r(model), unwrap_tensors(data),
                                               optimizer_from_r(optimizer),
                                               integer_from_r(batch_size, "batch_size"),
                                               integer_from_r(seed, "seed"), device_from_r(device)),
                     kTrainer);
}

SEXP steps_per_epoch(SEXP trainer) {
  return dims_to_r({handle_as<Trainer>(trainer, kTrainer)->steps_per_epoch()});
}

SEXP start_epoch(SEXP trainer, SEXP order, SEXP rates) {
  const int64_t rows = Rf_xlength(order);
  const std::vector<int64_t> positions = positions_from_r(order, rows);
  handle_as<Trainer>(trainer, kTrainer)
      ->start_epoch(borrow(positions.data(), {DType::int64, {rows}}, {0}), borrow_array(rates));
  return R_NilValue;
}

SEXP advance(SEXP trainer, SEXP seconds) {
  const auto held = handle_as<Trainer>(trainer, kTrainer);
  held->advance(Rcpp::as<double>(seconds), interrupt_poll());
  return Record()
      .add("steps", dims_to_r({held->steps_done()}))
      .add("means", Rcpp::wrap(held->means()))
      .list();
}

SEXP evaluate(SEXP trainer, SEXP data) {
  return Rcpp::wrap(
      handle_as<Trainer>(trainer, kTrainer)->evaluate(unwrap_tensors(data), interrupt_poll()));
}

SEXP weights(SEXP trainer) {
  return wrap_tensors(handle_as<Trainer>(trainer, kTrainer)->weights());
}

}  // namespace tnr::r::entry
