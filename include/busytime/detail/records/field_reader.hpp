// Splits a recording into lines and fields.
#pragma once

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "../base/containers/vector.hpp"
#include "../base/limits.hpp"

BUSYTIME_BEGIN_DETAIL

/// A file as lines of fields. It keeps the first error; every later read gives 0 or nothing.
class field_reader {
 public:
  explicit field_reader(std::FILE* from) : from_{from} {}

  /// Moves to the next line that has a field; false at the end of the file or after an error.
  bool next_line() {
    if (const std::string_view extra = word(); !extra.empty()) fail("it has too many fields");
    while (error_.empty() && rest_.empty()) {
      if (std::fgets(buffer_.data(), static_cast<int>(buffer_.size()), from_) == nullptr) {
        if (std::ferror(from_) != 0) error_ = std::strerror(errno);
        return false;
      }
      rest_ = buffer_.data();
      if (++line_ == 1 && rest_.substr(0, 3) == "\xEF\xBB\xBF") rest_.remove_prefix(3);
      const bool full = !rest_.empty() && (rest_.back() == '\n' || std::feof(from_) != 0);
      if (!full) fail("it is too long, or not ASCII text");
      const std::string_view fields = rest_.substr(0, rest_.find_last_not_of(blanks) + 1);
      if (fields.find('\r') != std::string_view::npos) fail("lines must end in LF or CRLF, not CR");
      skip_blanks();
    }
    return error_.empty();
  }

  std::string_view word() {
    return next_token(std::min(rest_.find_first_of(blanks), rest_.size()));
  }

  template <class Number>
  Number number(const char* what, Number most = std::numeric_limits<Number>::max()) {
    const std::string_view digits = word();
    Number value{};
    const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (fault == std::errc{} && end == digits.data() + digits.size() && value <= most) return value;
    fail(std::string{what} + (digits.empty() ? " is missing" : " is not a number in range"));
    return {};
  }

  std::string name() {
    const std::size_t close = rest_.find('"', 1);
    if (close == std::string_view::npos || rest_[0] != '"') {
      fail("a name in quotes is missing");
      return {};
    }
    const std::string_view quoted = next_token(close + 1);
    std::string plain;
    for (std::size_t at = 1; at < close; ++at) {
      auto byte = static_cast<unsigned char>(quoted[at]);
      if (byte == '%') {
        const char* digits = &quoted[at + 1];
        at += 2;
        if (at >= close || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
          fail("% is not followed by two hexadecimal digits");
        }
      }
      plain.push_back(static_cast<char>(byte));
    }
    return plain;
  }

  void fail(const std::string& why) {
    if (error_.empty())
      error_ = "line " + std::to_string(std::max<std::size_t>(line_, 1)) + ": " + why;
    rest_ = {};
  }

  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] bool has_field() const { return !rest_.empty(); }
  /// Whether the line ended with the file, and not with a line break.
  [[nodiscard]] bool at_end() const { return std::feof(from_) != 0; }

 private:
  static constexpr const char* blanks = " \t\r\n";
  static constexpr std::size_t longest_line = 8 * limit::kernel_name_length;

  std::string_view next_token(std::size_t length) {
    const std::string_view field = rest_.substr(0, length);
    rest_.remove_prefix(length);
    skip_blanks();
    return field;
  }
  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
  }

  std::FILE* from_;
  vector<char> buffer_ = vector<char>(longest_line);
  std::string_view rest_;
  std::size_t line_ = 0;
  std::string error_;
};

BUSYTIME_END_DETAIL
