// The values of BUSYTIME_WINDOW.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "../base/limits.hpp"
#include "../base/strings.hpp"
#include "../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// Digits with at most one point. The C library's conversions depend on the program's locale.
inline std::optional<nanoseconds> parse_seconds(std::string_view text) {
  constexpr nanoseconds longest = 100'000'000 * second;
  nanoseconds time = 0, unit = second;
  bool fraction = false;
  for (const char letter : text) {
    if (letter == '.' && !fraction && text.size() > 1) {
      fraction = true;
      continue;
    }
    if (letter < '0' || letter > '9' || time > longest) return std::nullopt;
    if (fraction) unit /= 10;
    time = (fraction ? time : 10 * time) + (letter - '0') * unit;
  }
  return time;
}

struct window_setting {
  enum class kind : std::uint8_t { always, profiler, range, after };

  static constexpr const char* expected = "profiler, range:NAME or after:SECONDS";

  /// Nothing for a bad value. An empty one stands for the whole run.
  static std::optional<window_setting> parse(std::string_view text) {
    if (text.empty()) return window_setting{};
    if (text == "profiler") return window_setting{kind::profiler};
    const std::string_view value = text.substr(text.find(':') + 1);
    if (value.empty() || value.size() > limit::name_length) return std::nullopt;
    if (starts_with(text, "range:")) return window_setting{kind::range, std::string{value}};
    const std::optional<nanoseconds> time = parse_seconds(value);
    if (!starts_with(text, "after:") || !time) return std::nullopt;
    return window_setting{kind::after, {}, *time};
  }

  kind opens_at = kind::always;
  std::string range{};
  nanoseconds delay = 0;
};

BUSYTIME_END_DETAIL
