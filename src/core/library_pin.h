#ifndef TNR_CORE_LIBRARY_PIN_H
#define TNR_CORE_LIBRARY_PIN_H

#include <memory>
#include <vector>

namespace tnr {

// Keeps the libraries that hold some functions in memory, even after their owners unload them.
class LibraryPin {
 public:
  // Null pointers are passed over.
  template <class... Functions>
  explicit LibraryPin(Functions*... functions) {
    (hold(reinterpret_cast<const void*>(functions)), ...);
  }

 private:
  void hold(const void* address);

  std::vector<std::shared_ptr<void>> libraries_;
};

}  // namespace tnr

#endif
