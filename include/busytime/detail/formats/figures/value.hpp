// A figure's value and unit, and how each is written.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

#include "../../../report/report.hpp"
#include "../values/units.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// One of a few fixed words, which need no escapes.
struct word {
  const char* text;
};

/// Absent, a whole number, a real number, a time, a flag or a word.
using figure_value = std::variant<std::monostate, std::uint64_t, double, duration, bool, word>;

inline bool is_present(const figure_value& value) {
  return !std::holds_alternative<std::monostate>(value);
}

/// The value as a number, with times in milliseconds.
inline std::optional<double> number_of(const figure_value& value) {
  if (const auto* whole = std::get_if<std::uint64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* time = std::get_if<duration>(&value)) return time->count();
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1.0 : 0.0;
  return std::nullopt;
}

/// The value as JSON and CSV hold it, with times in nanoseconds. Empty if absent or not finite.
BUSYTIME_COLD std::string literal_of(const figure_value& value) {
  if (const auto* whole = std::get_if<std::uint64_t>(&value)) return count(*whole);
  if (const auto* time = std::get_if<duration>(&value)) return decimal(whole_ns(*time));
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* name = std::get_if<word>(&value)) return concat({"\"", name->text, "\""});
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isfinite(*real) ? real_text(*real) : "";
}

template <class T>
struct is_optional : std::false_type {};
template <class T>
struct is_optional<std::optional<T>> : std::true_type {};

template <class Struct, class Member, class... Rest>
figure_value follow_member(const Struct& from, Member first, Rest... rest);

/// Follows a chain of member pointers. An empty optional on the way gives an absent value.
template <class Value, class... Members>
figure_value follow(const Value& from, [[maybe_unused]] Members... members) {
  if constexpr (is_optional<Value>::value) {
    return from ? follow(*from, members...) : figure_value{};
  } else if constexpr (sizeof...(Members) > 0) {
    return follow_member(from, members...);
  } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    return std::uint64_t{from};
  } else {
    return from;
  }
}

template <class Struct, class Member, class... Rest>
figure_value follow_member(const Struct& from, Member first, Rest... rest) {
  return follow(from.*first, rest...);
}

/// Reads a figure from a row: `member<&scope_row::busy_per_call, &distribution::min>`.
template <auto... Members>
figure_value member(const scope_row& row) {
  return follow(row, Members...);
}

struct figure_unit {
  const char* suffix;                        ///< follows the key in JSON and CSV
  std::string (*text)(const figure_value&);  ///< formats a present value for the text report
  const char* script;                        ///< the function in html/script.hpp that does the same
};

namespace unit {

inline std::string as_time(const figure_value& value) {
  return time_text(duration{number_of(value).value_or(0)});
}

inline std::string as_bytes(const figure_value& value) {
  return bytes_text(static_cast<std::uint64_t>(nearest(number_of(value).value_or(0))));
}

inline std::string as_percent(const figure_value& value) {
  return fine_percent(number_of(value).value_or(0));
}

inline constexpr figure_unit count{"", literal_of, "String"};
inline constexpr figure_unit time{"_ns", as_time, "time"};
inline constexpr figure_unit bytes{"_bytes", as_bytes, "bytes"};
inline constexpr figure_unit fraction{"", as_percent, "percent"};  ///< from 0 to 1

}  // namespace unit

}  // namespace output
BUSYTIME_END_DETAIL
