#ifndef TNR_CORE_ERROR_H
#define TNR_CORE_ERROR_H

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace tnr {

// Each kind becomes the R condition class tnr_error_<kind>. The last two are bad arguments.
enum class ErrorKind {
  argument,
  shape,
  index,
  data,
  device,
  memory,
  format,
  io,
  internal,
  no_numbers,
  lost_gradient
};

const char* name_of(ErrorKind kind);

// The message is written for the user: what is wrong, a line break, then what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// One piece of a message. Numbers are written the same way in every locale.
class Text {
 public:
  Text(const char* text);
  Text(std::string text);
  Text(double number);
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Text(Integer number) : Text(whole(static_cast<int64_t>(number))) {}
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text();
  const std::string& str() const { return text_; }

 private:
  static std::string whole(int64_t number);
  std::string text_;
};

std::string join(std::initializer_list<Text> pieces);
[[noreturn]] void fail(ErrorKind kind, std::initializer_list<Text> pieces);

// "1.5 GB"
std::string describe_bytes(double bytes);

}  // namespace tnr

#endif
