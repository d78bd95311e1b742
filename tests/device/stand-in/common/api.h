// How every entry point checks its arguments, refuses, and fails on request.
#ifndef STAND_IN_API_H
#define STAND_IN_API_H

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace stand_in {

inline std::string setting(const std::string& name, const char* otherwise = "") {
  const char* value = std::getenv(("TNR_STAND_IN_" + name).c_str());
  return value != nullptr && *value != '\0' ? value : otherwise;
}

inline int number_setting(const char* name, int otherwise = 0) {
  const std::string value = setting(name);
  return value.empty() ? otherwise : std::stoi(value);
}

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (size_t from = 0; from < text.size(); from += parts.back().size() + 1) {
    parts.push_back(text.substr(from, text.find(separator, from) - from));
  }
  return parts;
}

inline bool made_wrong(const char* what) {
  return setting("WRONG").find(what) != std::string::npos;
}

// An empty reason marks an answer that a correct program may get, which is not printed.
struct Refusal {
  int status;
  std::string reason;
};

inline void require(bool holds, int status, const char* reason) {
  if (!holds) throw Refusal{status, reason};
}

// A function of the stand-in driver, or null where that is not loaded.
template <class Function>
Function* driver_function(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return driver == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(driver, name));
}

inline void complain(const char* function, const std::string& reason) {
  std::fprintf(stderr, "stand-in: %s: %s\n", function, reason.c_str());
  if (auto* count = driver_function<void()>("tnr_stand_in_count_refusal")) count();
}

inline void fail_if_asked(const char* function) {
  for (const std::string& item : split(setting("FAIL"), ',')) {
    const auto parts = split(item, ':');
    if (parts.size() != 2 || parts[0] != function) continue;
    if (parts[1] == "abort") std::abort();
    if (parts[1] == "segv") std::raise(SIGSEGV);
    if (parts[1] == "exit") std::exit(1);
    while (parts[1] == "hang") pause();
    throw Refusal{std::stoi(parts[1]), ""};
  }
}

// Runs the body of an entry point. Success is 0 in all five libraries.
template <class Status, class Body>
Status answer(const char* function, const Body& body) {
  try {
    fail_if_asked(function);
    body();
    return Status{};
  } catch (const Refusal& refusal) {
    if (!refusal.reason.empty()) complain(function, refusal.reason);
    return static_cast<Status>(refusal.status);
  }
}

// Writes a result through a pointer that the caller gave.
template <class T, class Value>
void give(T* to, const Value& value, int status) {
  require(to != nullptr, status, "the pointer for a result is null");
  *to = value;
}

// Owns the objects behind one kind of handle. No address is used twice, so a stale handle shows.
template <class T, int kBadHandle>
class Registry {
 public:
  // Never destroyed: the program's own destructors may still make calls at exit.
  static Registry& all() {
    static auto* registry = new Registry;
    return *registry;
  }

  T* add(T object = {}) {
    const std::lock_guard lock(mutex_);
    return *live_.insert(&objects_.emplace_back(std::move(object))).first;
  }

  T& at(const void* handle) {
    const std::lock_guard lock(mutex_);
    const auto found = live_.find(static_cast<T*>(const_cast<void*>(handle)));
    require(found != live_.end(), kBadHandle, "a handle is null, destroyed or of another kind");
    return **found;
  }

  void remove(const void* handle) {
    T& object = at(handle);
    const std::lock_guard lock(mutex_);
    live_.erase(&object);
    object = T{};
  }

 private:
  std::mutex mutex_;
  std::deque<T> objects_;
  std::set<T*> live_;
};

}  // namespace stand_in

#endif
