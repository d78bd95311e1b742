#include "device/gpu/text.h"

#include <cstdlib>

#include "core/error.h"

namespace tnr::gpu {
namespace {

constexpr std::string_view kHexDigits = "0123456789ABCDEF";

}  // namespace

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

bool is_among(std::string_view text, const Strings& texts) {
  for (const std::string& other : texts) {
    if (other == text) return true;
  }
  return false;
}

void add_once(Strings& texts, const std::string& text) {
  if (!is_among(text, texts)) texts.push_back(text);
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  for (size_t start = 0; start <= text.size();) {
    const std::string_view piece = text.substr(start, text.find(separator, start) - start);
    pieces.emplace_back(piece);
    start += piece.size() + 1;
  }
  return pieces;
}

std::string joined(const Strings& texts, std::string_view separator) {
  std::string whole;
  for (size_t i = 0; i < texts.size(); ++i) whole.append(i > 0 ? separator : "").append(texts[i]);
  return whole;
}

std::string listed(const Strings& texts, size_t most) {
  if (texts.size() < 2) return joined(texts, "");
  Strings first = texts;
  first.resize(texts.size() > most ? most : texts.size() - 1);
  const std::string last =
      texts.size() > most ? join({texts.size() - most, " more"}) : texts.back();
  return join({joined(first, ", "), " and ", last});
}

int64_t number_in(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

// A lone "%" is the empty text, which would otherwise vanish from a command line.
std::string escaped(std::string_view text) {
  std::string word = text.empty() ? "%" : "";
  for (const unsigned char letter : text) {
    if (letter > '%' && letter < 127 && letter != '*' && letter != '?') {
      word += static_cast<char>(letter);
    } else {
      word += {'%', kHexDigits[letter / 16], kHexDigits[letter % 16]};
    }
  }
  return word;
}

std::string unescaped(std::string_view word) {
  std::string text;
  for (size_t i = 0; i < word.size(); ++i) {
    if (word[i] != '%') {
      text += word[i];
    } else if (i + 2 < word.size()) {
      text += static_cast<char>(kHexDigits.find(word[i + 1]) * 16 + kHexDigits.find(word[i + 2]));
      i += 2;
    }
  }
  return text;
}

std::string line_of(const Strings& row) {
  Strings words;
  for (const std::string& field : row) words.push_back(escaped(field));
  return joined(words, " ") + '\n';
}

Strings row_of(std::string_view line) {
  Strings row = split(line, ' ');
  for (std::string& field : row) field = unescaped(field);
  return row;
}

Rows rows_named(const Rows& rows, std::string_view kind, size_t fields) {
  Rows named;
  for (const Strings& row : rows) {
    if (row.size() == fields + 1 && row[0] == kind) named.push_back(row);
  }
  return named;
}

}  // namespace tnr::gpu
