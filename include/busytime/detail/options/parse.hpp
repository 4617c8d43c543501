// Which values an option takes, and how they are written in a variable or a flag.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table.hpp"
#include "window_setting.hpp"

BUSYTIME_BEGIN_DETAIL

inline std::optional<std::uint32_t> parse_count(std::string_view text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The items of a list, without the spaces around them. Empty ones are left out.
inline std::vector<std::string> list_items(std::string_view list, char separator) {
  std::vector<std::string> items;
  for (std::size_t from = 0, to = 0; from < list.size(); from = to + 1) {
    to = list.find(separator, from);
    if (to == std::string_view::npos) to = list.size();
    const std::size_t first = list.find_first_not_of(' ', from);
    if (first >= to) continue;
    items.emplace_back(list.substr(first, list.find_last_not_of(' ', to - 1) + 1 - first));
  }
  return items;
}

inline std::vector<std::string> report_targets(const std::string& list) {
  return list_items(list, ',');
}

/// 0.02 for "2%". It is 0 unless the text is such a number, above 0 and up to 100.
inline double share_of(std::string_view text) {
  if (text.size() < 2 || text.back() != '%') return 0;
  const nanoseconds percent = parse_seconds(text.substr(0, text.size() - 1)).value_or(0);
  return percent <= 100 * second ? static_cast<double>(percent) / (100 * second) : 0;
}

inline bool is_valid(const option& row, abi::setting value) {
  const double least = row.rule == option::positive ? 1 : 0;
  switch (row.place.type) {
    case option::count: return value.number >= least && value.number <= UINT32_MAX;
    case option::choice:
      return value.number >= 0 &&
             value.number < static_cast<double>(list_items(row.values, '|').size());
    case option::text:
      if (row.rule == option::percentage && value.letters.length > 0) {
        return share_of({value.letters.data, value.letters.length}) > 0;
      }
      return row.rule != option::window ||
             window_setting::parse({value.letters.data, value.letters.length});
    default: return value.number >= least;
  }
}

/// Returns whether `text` is valid. A text option's `value` points into it, valid or not.
inline bool parse(const option& row, std::string_view text, abi::setting& value) {
  value = {row.place.name, {text.data(), text.size()}, -1};
  const std::string_view word = text == "1" ? "on" : text == "0" ? "off" : text;
  if (row.place.type == option::boolean) {
    if (word == "off" || word == "on") value.number = word == "on" && row.rule != option::variant;
    if (!word.empty() && word == row.values) value.number = 1;
  } else if (row.place.type == option::choice) {
    double index = 0;
    for (const std::string& each : list_items(row.values, '|')) {
      if (each == word) value.number = index;
      ++index;
    }
  } else if (const std::optional<std::uint32_t> number = parse_count(text)) {
    value.number = *number;
  }
  return is_valid(row, value) &&
         (row.rule == option::plain || row.rule == option::live || !text.empty());
}

/// Sets the option if `text` is valid, and returns whether it is.
inline bool assign(const option& row, std::string_view text, option_values& to) {
  abi::setting value{};
  const bool valid = parse(row, text, value);
  if (valid) store(row, value, to);
  return valid;
}

/// What `parse` takes, for a message.
inline std::string expected(const option& row) {
  if (row.rule == option::window) return window_setting::expected;
  if (row.rule == option::percentage) return "a percentage such as 2%";
  if (row.place.type == option::boolean) {
    return *row.values != '\0' ? concat({"1, ", row.values, " or 0"}) : "1 or 0";
  }
  if (row.place.type != option::choice) {
    return concat(
        {"a whole number from ", row.rule == option::positive ? "1" : "0", " to 4294967295"});
  }
  const std::vector<std::string> words = list_items(row.values, '|');
  std::string list;
  for (const std::string& each : words)
    put_item(list, &each == &words.back() ? " or " : ", ", {each});
  return list;
}

/// The same for a value from a program, where a time may have a fraction.
inline std::string expected_of_member(const option& row) {
  return row.place.type == option::milliseconds ? "0 or more" : expected(row);
}

BUSYTIME_END_DETAIL
