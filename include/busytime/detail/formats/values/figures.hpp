// A figure's name and value as text, by its unit.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../../base/sorting.hpp"
#include "../../fields/figures.hpp"
#include "units.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

using fields::figure;
using fields::scope_figures;

struct unit_names {
  std::string_view suffix;  ///< of keys
  const char* script;       ///< the function in html/script.hpp that does what `number_text` does
};

/// In the order of `fields::unit`.
inline constexpr unit_names names_of_units[] = {{"", "String"},
                                                {"_ns", "time"},
                                                {"_bytes", "bytes"},
                                                {"", "percent"},
                                                {"_per_second", "rate"},
                                                {"_j", "joules"},
                                                {"_w", "watts"},
                                                {"_hz", "hertz"},
                                                {"", "flops"},
                                                {"_per_second", "flopRate"},
                                                {"_per_second", "itemRate"}};

inline const unit_names& names_of(fields::unit unit) {
  return names_of_units[static_cast<std::size_t>(unit)];
}

/// For people. A time is given in milliseconds.
BUSYTIME_COLD std::string number_text(fields::unit unit, double number) {
  switch (unit) {
    case fields::unit::time: return time_text(duration{number});
    case fields::unit::bytes: return bytes_text(static_cast<std::uint64_t>(nearest(number)));
    case fields::unit::share: return percent(number);
    case fields::unit::rate: return rate_text(number);
    case fields::unit::joules: return energy_text(number);
    case fields::unit::watts: return significant(number, " W");
    case fields::unit::hertz: return hertz_text(number);
    case fields::unit::flops: return flops_text(number);
    case fields::unit::flop_rate: return flops_text(number) + "/s";
    case fields::unit::item_rate: return item_rate_text(number);
    default: return decimal(nearest(number));
  }
}

/// For people. `held` is a present number.
BUSYTIME_COLD std::string figure_text(const figure& of, fields::value held) {
  const bool is_count = of->unit == fields::unit::plain && held.of->what == fields::kind::uint64;
  return is_count ? count(fields::as<std::uint64_t>(held.at))
                  : number_text(of->unit, fields::number_of(held).value_or(0));
}

/// "busy_min_ns": its key in a format without nesting.
BUSYTIME_COLD std::string flat_key(const figure& of) {
  return concat({of.is_grouped ? of.top->prefix : "", of->key});
}

/// "busy_min".
BUSYTIME_COLD std::string flat_name(const figure& of) {
  std::string name = flat_key(of);
  const std::string_view suffix = names_of(of->unit).suffix;
  if (ends_with(of->key, suffix)) name.resize(name.size() - suffix.size());
  return name;
}

/// Whether a "~" goes before it where its part is an estimate. "alone" tells why that is one.
inline bool shows_estimate(const figure& of) { return !ends_with(of->key, "alone"); }

/// The figures of a scope that have a `column_rule`, from left to right.
BUSYTIME_COLD vector<const figure*> column_figures() {
  vector<const figure*> found;
  for (const figure& each : scope_figures) {
    // Latency shares the fields of busy time per call, but has a table of its own.
    if (starts_with(flat_key(each), "latency_")) continue;
    if (each->column.heading != nullptr) found.push_back(&each);
  }
  sort_by_key(found, [](const figure* each) { return (*each)->column.position; });
  return found;
}

}  // namespace output
BUSYTIME_END_DETAIL
