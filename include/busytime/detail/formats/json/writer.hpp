// JSON syntax: commas, indentation and escapes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../../base/unicode.hpp"
#include "../values/rounding.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Appends one document to a string. A null key makes the value an element of an array.
class json_writer {
 public:
  /// Values nested deeper than `line_depth` share their parent's line.
  json_writer(std::string& out, std::size_t line_depth) : out_{out}, line_depth_{line_depth} {}

  /// Opens an object ('{') or an array ('[').
  BUSYTIME_COLD void open(const char* key, char bracket) {
    literal(key, {&bracket, 1});
    ++depth_;
    first_ = true;
  }

  BUSYTIME_COLD void close(char bracket) {
    if (depth_-- <= line_depth_ && !first_) new_line();
    out_.push_back(bracket);
    if (depth_ == 0) out_.push_back('\n');
    first_ = false;
  }

  BUSYTIME_COLD void literal(const char* key, std::string_view value) {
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
  BUSYTIME_COLD void text(const char* key, std::string_view value) {
    literal(key, "\"");
    const auto is_plain = [](char each) {
      return each >= ' ' && each <= '~' && each != '"' && each != '\\';
    };
    const auto plain = static_cast<std::size_t>(
        std::find_if_not(value.begin(), value.end(), is_plain) - value.begin());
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

  BUSYTIME_COLD void text_or_null(const char* key, const std::string& value) {
    value.empty() ? null(key) : text(key, value);
  }

  BUSYTIME_COLD void texts(const char* key, const std::vector<std::string>& values) {
    open(key, '[');
    for (const std::string& value : values) text(nullptr, value);
    close(']');
  }

  BUSYTIME_COLD void null(const char* key) { literal(key, "null"); }
  BUSYTIME_COLD void flag(const char* key, bool value) { literal(key, value ? "true" : "false"); }
  BUSYTIME_COLD void natural(const char* key, std::uint64_t value) { literal(key, count(value)); }

  BUSYTIME_COLD void integer(const char* key, optional_ns value) {
    value ? literal(key, decimal(*value)) : null(key);
  }

  /// Null if absent or not finite.
  BUSYTIME_COLD void real(const char* key, std::optional<double> value) {
    value&& std::isfinite(*value) ? literal(key, real_text(*value)) : null(key);
  }

  BUSYTIME_COLD void time(const char* key, duration value) { integer(key, whole_ns(value)); }

  BUSYTIME_COLD void time(const char* key, const std::optional<duration>& value) {
    integer(key, whole_ns_if(value));
  }

  /// An array with one object per row, whose members `put_members(writer, row)` writes.
  template <class Rows, class Members>
  void objects(const char* key, const Rows& rows, Members put_members) {
    open(key, '[');
    for (std::size_t i = 0; i < rows.size(); ++i) {
      open(nullptr, '{');
      put_members(*this, rows[i]);
      close('}');
    }
    close(']');
  }

 private:
  void new_line() { out_.append("\n").append(depth_, ' '); }

  std::string& out_;
  std::size_t line_depth_;
  std::size_t depth_ = 0;
  bool first_ = true;
};

}  // namespace output
BUSYTIME_END_DETAIL
