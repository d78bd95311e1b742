// Timings of training in the steady state, after planning, uploading, compiling and capturing.
// Each line that starts with "figure" gives a table, a row, a column and a value for the summary.
#include <array>
#include <cstdio>

#include "../engine/networks.h"
#include "harness.h"
#include "train/profile.h"
#include "workloads.h"

namespace tnr::test {
namespace {

void print_figure(const char* table, const std::string& row, const std::string& column,
                  double value) {
  std::printf("figure %s %s %s %.4g\n", table, row.c_str(), column.c_str(), value);
}

double least_seconds() { return on_stand_in() ? 0 : 0.2; }

// For a step of all the members: the median of three runs that are long enough to time.
// bench/time_torch.py does the same.
double milliseconds_a_step(WorkloadFit& fit) {
  fit.train(3);
  int64_t steps = 2;
  while (fit.train(steps) < least_seconds()) steps *= 2;
  std::array seconds{fit.train(steps), fit.train(steps), fit.train(steps)};
  std::sort(seconds.begin(), seconds.end());
  for (const double loss : numbers(fit.losses())) expect(std::isfinite(loss), "the loss is finite");
  return 1e3 * seconds[1] / static_cast<double>(steps);
}

std::vector<CallProfile> profile_of(const WorkloadFit& fit, Device& device, double seconds) {
  const Tensors batch{fit.data[0].sliced(0, 0, fit.batch_size),
                      fit.data[1].sliced(0, 0, fit.batch_size)};
  return profile_training({fit.model, {kAdam}, 1, device}, batch, seconds, {});
}

// Each call is launched and waited for on its own, so none takes less than that round trip.
void print_kernels(const Workload& workload) {
  const WorkloadFit fit(workload, gpu());
  std::map<std::string, double> by_work;
  double total = 0;
  for (const CallProfile& call : profile_of(fit, gpu(), least_seconds())) {
    std::printf("%10.1f us %10.3f GFLOP  %-8s %s\n", 1e6 * call.seconds, 1e-9 * call.operations,
                call.pass.c_str(), call.work.c_str());
    by_work[call.work] += call.seconds;
    total += call.seconds;
  }
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [work, seconds] : by_work) ranked.emplace(seconds, work);
  std::string longest;
  int shown = 0;
  for (const auto& [seconds, work] : ranked) {
    if (++shown > 4) break;
    longest += join({shown > 1 ? ", " : "", work, " ", std::lround(100 * seconds / total), "%"});
  }
  std::printf("note kernels of %s: %s\n", workload.name.c_str(), longest.c_str());
}

void time_workload(const Workload& workload) {
  struct Setting {
    const char* column;
    const char* option;
    int64_t value;
  };
  for (const Setting& setting : {Setting{"default", nullptr, 0},
                                 {"float32", "tf32", 0},
                                 {"tf32", "tf32", 1},
                                 {"no_graphs", "graphs", 0},
                                 {"no_cudnn", "cudnn", 0}}) {
    const auto device = fresh_gpu();
    if (setting.option != nullptr) device->set_option(setting.option, setting.value);
    WorkloadFit fit(workload, *device);
    print_figure("steps", workload.name, setting.column, milliseconds_a_step(fit));
  }
  print_kernels(workload);
}

// What `device = "auto"` has to know: how the work in one step divides the CPU from the GPU.
void time_devices(const std::string& row, const Workload& workload) {
  WorkloadFit on_gpu(workload, gpu());
  // As R estimates it: three times the forward pass of one member.
  double operations = 0;
  for (const CallProfile& call : profile_of(on_gpu, cpu_device(), 0))
    operations += call.pass == "forward" ? 3 * call.operations : 0;
  print_figure("auto", row, "operations", operations);
  print_figure("auto", row, "gpu", milliseconds_a_step(on_gpu));
  for (const int threads : {1, 4, 16}) {
    if (threads > cpu_device().option("usable_cores")) break;
    cpu_device().set_option("threads", threads);
    WorkloadFit on_cpu(workload, cpu_device());
    print_figure("auto", row, join({"cpu_", threads}), milliseconds_a_step(on_cpu));
  }
}

void add_device_timing(const std::string& row, Workload workload, double batch_size) {
  workload.fields.numbers["batch_size"] = {batch_size};
  add_test("timing_auto", "auto_" + row, [=] { time_devices(row, workload.for_this_device()); });
}

DEVICE_TESTS(timing) {
  for (Workload workload : read_workloads()) {
    add_test("timing_" + workload.name, "timing_of_" + workload.name,
             [=] { time_workload(workload.for_this_device()); });
    if (workload.name == "table") {
      for (const int rows : {32, 256, 2048})
        add_device_timing(join({"table_batch_", rows}), workload, rows);
    }
    if (workload.name != "tabular") continue;
    for (const int units : {64, 256, 512, 2048}) {
      for (size_t i = 0; i + 1 < workload.layers.size(); ++i)
        workload.layers[i].numbers["units"] = {static_cast<double>(units)};
      add_device_timing(join({"dense_", units}), workload, 256);
    }
  }
}

}  // namespace
}  // namespace tnr::test
