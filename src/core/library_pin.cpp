#include "core/library_pin.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace tnr {

// An address in no library is in the program itself, which stays anyway.
void LibraryPin::hold(const void* address) {
  if (address == nullptr) return;
#ifdef _WIN32
  HMODULE library = nullptr;
  if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, static_cast<LPCWSTR>(address),
                         &library) == 0) {
    return;
  }
  libraries_.emplace_back(library, [](HMODULE held) { FreeLibrary(held); });
#else
  Dl_info place{};
  if (dladdr(address, &place) == 0) return;
  if (void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
    libraries_.emplace_back(library, [](void* held) { dlclose(held); });
  }
#endif
}

}  // namespace tnr
