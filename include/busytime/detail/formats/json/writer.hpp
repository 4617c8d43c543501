// JSON syntax: commas, indentation and escapes.
#pragma once

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../../base/unicode.hpp"
#include "../values/numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Appends one document to a string. A null key makes the value an element of an array.
class json_writer {
 public:
  /// Values nested deeper than `line_depth` share their parent's line.
  json_writer(std::string& out, std::size_t line_depth) : out_{out}, line_depth_{line_depth} {}

  /// Opens an object ('{') or an array ('[').
  [[gnu::noinline]] void open(const char* key, char bracket) {
    literal(key, {&bracket, 1});
    ++depth_;
    first_ = true;
  }

  [[gnu::noinline]] void close(char bracket) {
    if (depth_-- <= line_depth_ && !first_) new_line();
    out_.push_back(bracket);
    if (depth_ == 0) out_.push_back('\n');
    first_ = false;
  }

  [[gnu::noinline]] void literal(const char* key, std::string_view value) {
    if (!first_) out_.push_back(',');
    if (depth_ > 0 && depth_ <= line_depth_) new_line();
    if (key != nullptr) {
      out_.push_back('"');
      out_.append(key).append("\": ", depth_ <= line_depth_ ? 3 : 2);
    }
    out_.append(value);
    first_ = false;
  }

  /// Invalid bytes become U+FFFD. Control characters are escaped, so the file is safe to display.
  [[gnu::noinline]] void text(const char* key, std::string_view value) {
    literal(key, "\"");
    std::size_t plain = 0;
    for (const char each : value) {
      if (each < ' ' || each > '~' || each == '"' || each == '\\') break;
      ++plain;
    }
    out_.append(value.substr(0, plain));
    for (value.remove_prefix(plain); !value.empty();) {
      const character next = first_character(value);
      if (!next.valid || is_control(next.code)) {
        put_escape(out_, 'u', next.valid ? next.code : 0xfffd);
      } else {
        if (next.code == '"' || next.code == '\\') out_.push_back('\\');
        out_.append(value.data(), next.size);
      }
      value.remove_prefix(next.size);
    }
    out_.push_back('"');
  }

  void text_or_null(const char* key, std::string_view value) {
    value.empty() ? null(key) : text(key, value);
  }

  void null(const char* key) { literal(key, "null"); }
  void flag(const char* key, bool value) { literal(key, value ? "true" : "false"); }
  void natural(const char* key, std::uint64_t value) { put_digits(key, false, value); }

  void integer(const char* key, std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    put_digits(key, value < 0, value < 0 ? 0 - bits : bits);
  }

  /// Null if it is not finite.
  BUSYTIME_COLD void real(const char* key, double value) {
    std::isfinite(value) ? literal(key, real_text(value)) : null(key);
  }

 private:
  [[gnu::noinline]] void put_digits(const char* key, bool is_negative, std::uint64_t value) {
    char digits[24] = {'-'};
    const char* end = std::to_chars(digits + (is_negative ? 1 : 0), digits + 24, value).ptr;
    literal(key, {digits, static_cast<std::size_t>(end - digits)});
  }

  void new_line() { out_.append("\n").append(depth_, ' '); }

  std::string& out_;
  std::size_t line_depth_;
  std::size_t depth_ = 0;
  bool first_ = true;
};

}  // namespace output
BUSYTIME_END_DETAIL
