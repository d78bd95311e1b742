// Small helpers for strings, and the rows in which the probe reports and the cache is kept.
#ifndef TNR_DEVICE_GPU_TEXT_H
#define TNR_DEVICE_GPU_TEXT_H

#include <string_view>

#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

bool starts_with(std::string_view text, std::string_view start);
bool ends_with(std::string_view text, std::string_view end);
bool contains(std::string_view text, std::string_view part);
std::string lower_case(std::string text);  // of ASCII letters
bool is_among(std::string_view text, const Strings& texts);
void add_once(Strings& texts, const std::string& text);

Strings split(std::string_view text, char separator);
std::string joined(const Strings& texts, std::string_view separator);
// "a, b and c", or "a, b, c and 5 more".
std::string listed(const Strings& texts, size_t most = 8);
// The number that a text starts with, or 0.
int64_t number_in(const std::string& text);

// A row's first field says what it is.
using Rows = std::vector<Strings>;

// One word of ASCII, which a line or a command line can hold without quotes.
std::string escaped(std::string_view text);
std::string unescaped(std::string_view word);
std::string line_of(const Strings& row);
Strings row_of(std::string_view line);
// The rows of one kind that have `fields` more fields.
Rows rows_named(const Rows& rows, std::string_view kind, size_t fields);

}  // namespace tnr::gpu

#endif
