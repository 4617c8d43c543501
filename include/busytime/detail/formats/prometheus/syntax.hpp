// Labels and numbers of Prometheus's text format. A file has tens of thousands of lines and may be
// written every second, so numbers are formatted in place.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "../../base/unicode.hpp"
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

/// Writes families of series over a text, whose memory can thus serve again.
class metric_writer {
 public:
  /// `common` holds the labels of every series, each after a comma.
  metric_writer(std::string& out, std::string common) : out_{out}, common_{std::move(common)} {}

  /// Drops what is left of the earlier text.
  void finish() { out_.resize(used_); }

  /// The heading is written before the family's first series, if it has one.
  BUSYTIME_COLD void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = concat({"busytime_", name, type == "counter" ? "_total" : ""});
    heading_ = concat({"# HELP ", name_, " ", help, "\n# TYPE ", name_, " ", type, "\n"});
  }

  BUSYTIME_COLD void family(std::string_view prefix, const fields::figure& of) {
    family(concat({prefix, of->metric_name}), is_counter(of->rule) ? "counter" : "gauge",
           of->metric_help);
  }

  /// `labels` and `last_label` are as `common`. `suffix` goes after the family's name.
  void series(std::string_view labels, double value, std::string_view last_label = "",
              std::string_view suffix = "") {
    const std::size_t longest = heading_.size() + name_.size() + suffix.size() + labels.size() +
                                common_.size() + last_label.size() + 40;
    if (used_ + longest > out_.size()) out_.resize(used_ + longest + used_ / 64);
    char* at = out_.data() + used_;
    if (!heading_.empty()) at = copy(at, std::exchange(heading_, {}));
    char* const brace = copy(copy(at, name_), suffix);
    at = copy(copy(copy(brace, labels), common_), last_label);
    if (at != brace) {
      *brace = '{';
      *at++ = '}';
    }
    *at++ = ' ';
    at = metric_digits(at, value);
    *at++ = '\n';
    used_ = static_cast<std::size_t>(at - out_.data());
  }

  void series(std::string_view labels, metric_value value, std::string_view last_label = "") {
    if (value) series(labels, *value, last_label);
  }

 private:
  static char* copy(char* to, std::string_view text) { return to + text.copy(to, text.size()); }

  std::string& out_;
  std::size_t used_ = 0;
  std::string common_, name_, heading_;
};

}  // namespace output
BUSYTIME_END_DETAIL
