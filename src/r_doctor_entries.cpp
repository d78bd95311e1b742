#include "r_entries.h"

#include "device/devices.h"
#include "device/gpu/doctor.h"
#include "device/gpu/platform.h"
#include "device/gpu/text.h"
#include "r_arrays.h"

namespace tnr::r::entry {
namespace {

// A path is UTF-8 on Windows. Elsewhere it is whatever bytes the file system has.
std::string path_from_r(SEXP path) {
  const std::string utf8 = string_from_r(path);
  return gpu::kWindows ? utf8 : Rf_translateChar(STRING_ELT(path, 0));
}

SEXP texts_to_r(const gpu::Strings& texts) {
  const Rcpp::Shield<SEXP> vector(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(texts.size())));
  R_xlen_t i = 0;
  for (const std::string& text : texts) {
    SET_STRING_ELT(vector, i++, Rf_mkCharCE(text.c_str(), gpu::kWindows ? CE_UTF8 : CE_NATIVE));
  }
  return vector;
}

template <class Row>
SEXP column(const std::vector<Row>& rows, std::string Row::*field) {
  gpu::Strings texts;
  for (const Row& row : rows) texts.push_back(row.*field);
  return texts_to_r(texts);
}

template <class Number>
SEXP numbers(const std::vector<gpu::Card>& cards, Number gpu::Card::*field) {
  SEXP vector = Rf_allocVector(REALSXP, static_cast<R_xlen_t>(cards.size()));
  for (size_t i = 0; i < cards.size(); ++i) REAL(vector)[i] = static_cast<double>(cards[i].*field);
  return vector;
}

SEXP problems_to_r(const gpu::Problems& problems) {
  using gpu::Problem;
  return Record()
      .add("code", column(problems, &Problem::code))
      .add("library", column(problems, &Problem::library))
      .add("path", column(problems, &Problem::path))
      .add("found", column(problems, &Problem::found))
      .add("needed", column(problems, &Problem::needed))
      .add("fix", column(problems, &Problem::fix))
      .add("cause", column(problems, &Problem::cause))
      .list();
}

SEXP libraries_to_r(const std::vector<gpu::Library>& libraries) {
  using gpu::Library;
  return Record()
      .add("library", column(libraries, &Library::name))
      .add("path", column(libraries, &Library::path))
      .add("found", column(libraries, &Library::version))
      .add("needed", column(libraries, &Library::needed))
      .list();
}

SEXP cards_to_r(const std::vector<gpu::Card>& cards) {
  using gpu::Card;
  return Record()
      .add("name", column(cards, &Card::name))
      .add("capability", numbers(cards, &Card::capability))
      .add("memory", numbers(cards, &Card::memory))
      .add("ready", numbers(cards, &Card::ready))
      .add("cudnn", numbers(cards, &Card::cudnn))
      .list();
}

}  // namespace

SEXP places(SEXP backends, SEXP cache, SEXP settings) {
  gpu::set_places({path_from_r(backends), path_from_r(cache), path_from_r(settings)});
  return R_NilValue;
}

SEXP has_driver() { return Rf_ScalarLogical(gpu::has_driver()); }

SEXP startup_notice() { return texts_to_r({gpu::startup_notice()}); }

SEXP diagnosis(SEXP afresh) {
  const gpu::Diagnosis found = Rf_asLogical(afresh) == TRUE
                                   ? gpu::diagnose(interrupt_poll())
                                   : gpu::current_diagnosis(interrupt_poll());
  return Record()
      .add("ready", Rf_ScalarLogical(found.ready()))
      .add("cudnn", Rf_ScalarLogical(found.cudnn()))
      .add("nccl", Rf_ScalarLogical(found.nccl()))
      .add("verdict", texts_to_r({gpu::verdict_of(found)}))
      .add("report", texts_to_r(gpu::split(gpu::report_of(found), '\n')))
      .add("problems", problems_to_r(found.problems))
      .add("libraries", libraries_to_r(found.libraries))
      .add("cards", cards_to_r(found.cards))
      .add("searched", texts_to_r(found.searched))
      .add("changes", texts_to_r(found.changes))
      .list();
}

SEXP open_device(SEXP name) {
  device_named(string_from_r(name), interrupt_poll());
  return R_NilValue;
}

SEXP remember_folder(SEXP folder) {
  gpu::remember_folder(path_from_r(folder));
  return R_NilValue;
}

}  // namespace tnr::r::entry
