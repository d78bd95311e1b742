// The table, and those of its entries that deal in R's objects.
#include "r_api.h"

#include "r_values.h"

#include <R_ext/Rdynload.h>

#include <thread>

#include "core/library_pin.h"
#include "device/devices.h"
#include "ops/apply.h"
#include "ops/c_values.h"

namespace tnr::r {
namespace {

constexpr size_t kFirstHookSize = offsetof(tnr_hook, release) + sizeof(void (*)());

// The one that loads the library.
const std::thread::id r_thread = std::this_thread::get_id();

// Runs an entry that uses R, so that no error or interrupt of R's jumps over the caller.
template <class Action>
tnr_status r_entry(tnr_message* message, const Action& action) noexcept {
  return api_entry(message, [&] {
    if (std::this_thread::get_id() != r_thread) {
      fail(ErrorKind::argument, {"R's objects can be used on R's main thread only."});
    }
    struct Attempt {
      const Action& action;
      std::exception_ptr thrown;
      bool jumped;
    } attempt{action, nullptr, false};
    const auto run = [](void* data) {
      Attempt& self = *static_cast<Attempt*>(data);
      try {
        self.action();
      } catch (const Rcpp::LongjumpException& jump) {
        R_ReleaseObject(jump.token);
        self.jumped = true;
      } catch (...) {
        self.thrown = std::current_exception();
      }
    };
    if (R_ToplevelExec(run, &attempt) == FALSE || attempt.jumped) {
      fail(ErrorKind::memory, {"R ran out of memory, or was interrupted."});
    }
    if (attempt.thrown) std::rethrow_exception(attempt.thrown);
  });
}

void raise_error(tnr_status status, const tnr_message* message) {
  if (status == TNR_OK) return;
  guarded([&]() -> SEXP {
    call_foreign("tnr's C interface", [&](tnr_message* copy) {
      if (message != nullptr) *copy = *message;
      return status;
    });
    return R_NilValue;
  });
}

tnr_status tensor_from_r(SEXP object, tnr_tensor** tensor, tnr_message* message) {
  return r_entry(message, [&] {
    not_null(tensor, "tensor");
    const Value value = unwrap_value(not_null(object, "object"));
    *tensor = new tnr_tensor{is_value(object) ? value : Value::literal(value.tensor())};
  });
}

tnr_status tensor_to_r(const tnr_tensor* tensor, SEXP* object, tnr_message* message) {
  return r_entry(message, [&] {
    const Value& value = not_null(tensor, "tensor")->value;
    not_null(object, "object");
    collect_if_grown();
    *object = wrap_value(value.node().queue == nullptr ? moved(value, cpu_device()) : value);
  });
}

struct HeldHook {
  explicit HeldHook(const tnr_hook& given)
      : hook(given), pin(given.ready, given.finish, given.sum, given.abandon, given.release) {}
  HeldHook(const HeldHook&) = delete;
  HeldHook& operator=(const HeldHook&) = delete;
  ~HeldHook() {
    if (is_accepted && hook.release != nullptr) hook.release(hook.closure);
  }

  tnr_hook hook;
  LibraryPin pin;
  bool is_accepted = false;
};

tnr_status new_hook(const tnr_hook* hook, SEXP* object, tnr_message* message) {
  return r_entry(message, [&] {
    not_null(object, "object");
    const auto held = std::make_shared<HeldHook>(sized_from_c(hook, kFirstHookSize, "tnr_hook"));
    if ((held->hook.flags & ~TNR_HOOK_DEVICE_BUFFERS) != 0 || held->hook.bucket_bytes < 0) {
      fail(ErrorKind::argument, {"A hook has an unknown flag, or a negative `bucket_bytes`."});
    }
    const Rcpp::Shield<SEXP> handle(make_handle({held, &held->hook}, kHookHandle));
    Rf_setAttrib(handle, R_ClassSymbol, Rcpp::Shield<SEXP>(Rf_mkString("tnr_hook")));
    held->is_accepted = true;
    *object = handle;
  });
}

tnr_api make_table() {
  tnr_api api{};
  api.struct_size = sizeof api;
  api.version = TNR_API_VERSION;
  api.raise_error = raise_error;
  api.tensor_from_r = tensor_from_r;
  api.tensor_to_r = tensor_to_r;
  api.new_hook = new_hook;
  add_tensor_entries(api);
  add_group_entries(api);
  return api;
}

const tnr_api& table_for(uint32_t version) {
  if (version > TNR_API_VERSION) {
    fail(ErrorKind::argument,
         {"This package was built for version ", version,
          " of tnr's C interface, but the installed tnr has version ", TNR_API_VERSION,
          ".\nUpdate tnr, or install the package again from its source."});
  }
  static const tnr_api table = make_table();
  return table;
}

const tnr_api* get_api(uint32_t version, tnr_message* message) {
  const tnr_api* api = nullptr;
  api_entry(message, [&] { api = &table_for(version); });
  return api;
}

const tnr_api* import_api(uint32_t version) {
  tnr_message message;
  const tnr_api* api = nullptr;
  raise_error(api_entry(&message, [&] { api = &table_for(version); }), &message);
  return api;
}

// Every function pointer may pass through void (*)().
template <class Function>
void offer(const char* name, Function function) {
  R_RegisterCCallable("tnr", name,
                      reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(function)));
}

}  // namespace

void register_api() {
  offer<tnr_get_api_function>("tnr_get_api", get_api);
  offer<tnr_import_api_function>("tnr_import_api", import_api);
}

}  // namespace tnr::r
