// Labels and numbers of Prometheus's text format. A file has tens of thousands of lines and may be
// written every second, so numbers are formatted in place.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "../../base/unicode.hpp"
#include "../../os/new_file.hpp"
#include "metrics.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// `text` as it stands between a label's quotes. The format has escapes for a backslash, a quote
/// and a new line; other control characters and invalid bytes are spelt out as in the text report.
/// A long text is cut, and ends in a checksum that keeps it apart from others.
inline std::string label_value(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    if (out.size() >= metric_limit::label_bytes) {
      return concat({out, "...", std::to_string(checksum(text))});
    }
    const char first = rest[0];
    const bool plain = first >= ' ' && first <= '~';
    const character next = plain ? character{0, 1, true} : first_character(rest);
    if (first == '"' || first == '\\' || first == '\n') {
      out.append({'\\', first == '\n' ? 'n' : first});
    } else if (plain) {
      out.push_back(first);
    } else if (next.valid && !is_control(next.code)) {
      out.append(rest.substr(0, next.size));
    } else {
      put(out, {"\\", printable(rest.substr(0, next.size))});
    }
    rest.remove_prefix(next.size);
  }
  return out;
}

/// `,name="value"`.
BUSYTIME_COLD std::string label(std::string_view name, std::string_view value) {
  return concat({",", name, "=\"", label_value(value), "\""});
}

/// Writes a value that is not negative, with up to nine decimals, into at most 30 characters.
/// Returns their end.
inline char* metric_digits(char* at, double value) {
  constexpr std::uint64_t billion = 1000000000;
  if (value >= 1e9) {
    int exponent = 0;
    for (; value >= 1e18 && exponent < 400; ++exponent) value /= 10;
    at = std::to_chars(at, at + 20, static_cast<std::uint64_t>(std::min(value, 1e18))).ptr;
    if (exponent == 0) return at;
    *at++ = 'e';
    return std::to_chars(at, at + 3, exponent).ptr;
  }
  if (const auto whole = static_cast<std::uint32_t>(value); whole >= value) {
    return std::to_chars(at, at + 10, whole).ptr;
  }
  const auto billionths = static_cast<std::uint64_t>(std::llround(value * 1e9));
  at = std::to_chars(at, at + 10, billionths / billion).ptr;
  if (billionths % billion == 0) return at;
  char* end = std::to_chars(at, at + 10, billion + billionths % billion).ptr;
  *at = '.';  // in place of the 1 that kept the leading zeros
  while (end[-1] == '0') --end;
  return end;
}

/// A short label and what follows it up to the value. Its fixed size makes it quick to copy.
struct last_label {
  last_label() = default;
  last_label(std::string_view name, std::string_view value)
      : size{concat({label(name, value), "} "}).copy(text, sizeof text)} {}

  char text[32]{};
  std::size_t size = 0;
};

/// Writes families of series over a text, whose memory can thus serve again.
class metric_writer {
 public:
  /// `common` holds the labels of every series, each after a comma. A `file` gets the text in
  /// pieces, while they are still in the cache.
  metric_writer(std::string& out, std::string common, new_file* file)
      : out_{out}, file_{file}, common_{std::move(common)} {}

  void finish() { file_ != nullptr ? hand_over(used_) : out_.resize(used_); }

  /// The heading is written before the family's first series, if it has one.
  BUSYTIME_COLD void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = concat({"busytime_", name, type == "counter" ? "_total" : ""});
    heading_ = concat({"# HELP ", name_, " ", help, "\n# TYPE ", name_, " ", type, "\n"});
  }

  BUSYTIME_COLD void family(std::string_view prefix, const fields::figure& of) {
    family(concat({prefix, of->metric_name}), is_counter(of->rule) ? "counter" : "gauge",
           of->metric_help);
  }

  /// `labels` is as `common`. `suffix` goes after the family's name.
  void series(std::string_view labels, metric_value value, std::string_view suffix = "") {
    if (!value) return;
    char* at = start_line(labels, suffix);
    if (!labels.empty() || !common_.empty()) *at++ = '}';
    *at++ = ' ';
    end_line(at, *value);
  }

  /// One series for each of `count` values that is present. They differ only in their last label,
  /// so all lines but the first copy their start from it.
  void series(std::string_view labels, const last_label* lasts, const metric_value* values,
              std::size_t count, std::string_view suffix = "") {
    std::size_t first = 0, length = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (!values[i]) continue;
      char* at = length == 0 ? start_line(labels, suffix) : room_for(length);
      if (length == 0) {
        first = used_;
        length = static_cast<std::size_t>(at - out_.data()) - first;
      } else {
        at = copy(at, {out_.data() + first, length});
      }
      std::memcpy(at, lasts[i].text, sizeof lasts[i].text);
      end_line(at + lasts[i].size, *values[i]);
    }
  }

 private:
  static char* copy(char* to, std::string_view text) { return to + text.copy(to, text.size()); }

  void hand_over(std::size_t size) {
    file_->write({out_.data(), size});
    std::memmove(out_.data(), out_.data() + size, used_ -= size);
  }

  /// For a line with a start of that size.
  char* room_for(std::size_t size) {
    const std::size_t needed = used_ + size + sizeof(last_label) + sizeof digits_;
    if (needed > out_.size()) out_.resize(needed + used_ / 64);
    return out_.data() + used_;
  }

  char* start_line(std::string_view labels, std::string_view suffix) {
    // Linux gives a piece that is aligned to its size one large page of its cache.
    constexpr std::size_t piece = std::size_t{1} << 18U;
    if (used_ > piece && file_ != nullptr) hand_over(piece);
    if (!heading_.empty()) {
      copy(room_for(heading_.size()), heading_);
      used_ += std::exchange(heading_, {}).size();
    }
    char* const line = room_for(name_.size() + suffix.size() + labels.size() + common_.size());
    char* const brace = copy(copy(line, name_), suffix);
    char* const end = copy(copy(brace, labels), common_);
    if (end != brace) *brace = '{';
    return end;
  }

  /// Most of a histogram's buckets have the value of the one before.
  void end_line(char* at, double value) {
    if (std::exchange(last_value_, value) != value)
      digit_count_ = static_cast<std::size_t>(metric_digits(digits_, value) - digits_);
    std::memcpy(at, digits_, sizeof digits_);
    at += digit_count_;
    *at++ = '\n';
    used_ = static_cast<std::size_t>(at - out_.data());
  }

  std::string& out_;
  new_file* file_;
  std::size_t used_ = 0, digit_count_ = 0;
  double last_value_ = -1;
  char digits_[32]{};  ///< of that
  std::string common_, name_, heading_;
};

}  // namespace output
BUSYTIME_END_DETAIL
