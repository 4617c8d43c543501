// What the table of figures needs for counters, energy, memory, the host's time and declared work.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "../values/names.hpp"
#include "value.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// A set of figures that a report holds only on request.
enum class usage_part : std::uint8_t {
  none,
  counters,
  energy,
  memory,
  host,
  work,
  estimated,
  whole_graphs
};

inline constexpr usage_part usage_parts[] = {
    usage_part::counters, usage_part::energy,    usage_part::memory,      usage_part::host,
    usage_part::work,     usage_part::estimated, usage_part::whole_graphs};

/// Null for the parts that need no source.
inline const source_state* source_of(const report& whole, usage_part part) {
  switch (part) {
    case usage_part::counters: return &whole.sources.counters;
    case usage_part::energy: return &whole.sources.energy;
    case usage_part::memory: return &whole.sources.memory;
    case usage_part::host: return &whole.sources.host;
    default: return nullptr;
  }
}

/// Formats leave out the figures of a part that was not asked for.
BUSYTIME_COLD bool is_asked(const report& whole, usage_part part) {
  if (const source_state* source = source_of(whole, part)) return source->asked;
  if (part == usage_part::estimated) return whole.scale.has_value();
  if (part == usage_part::whole_graphs) return whole_replays(whole) > 0;
  return part == usage_part::none ||
         std::any_of(whole.scopes.begin(), whole.scopes.end(),
                     [](const scope_row& row) { return row.work.has_value(); });
}

inline bool asks_for_a_source(const report& whole) {
  const usage_sources& all = whole.sources;
  return all.counters.asked || all.energy.asked || all.memory.asked || all.host.asked;
}

inline figure_value verdict_of(const scope_row& row) {
  if (!row.counters || !row.counters->verdict) return {};
  return word{name_of(*row.counters->verdict)};
}

BUSYTIME_COLD const char* verdict_text(verdict value) {
  switch (value) {
    case verdict::memory: return "bound by memory";
    case verdict::arithmetic: return "bound by arithmetic";
    case verdict::tensor_cores: return "bound by tensor cores";
    case verdict::latency: return "bound by latency";
    case verdict::too_small: return "too small for the GPU";
    default: return "mixed";
  }
}

/// A device's or a kernel's figures as a row, from which the table's figures can be read.
BUSYTIME_COLD scope_row usage_row(const std::optional<counter_figures>& counters,
                                  const std::optional<energy_figures>& energy = {},
                                  const std::optional<host_figures>& host = {}) {
  scope_row row;
  row.counters = counters;
  row.energy = energy;
  row.host_gaps = host;
  return row;
}

namespace unit {

inline std::string as_rate(const figure_value& value) { return rate_text(number_of(value)); }
inline std::string as_hertz(const figure_value& value) {
  return hertz_text(number_of(value).value_or(0));
}
inline std::string as_share(const figure_value& value) {
  return percent(number_of(value).value_or(0));
}
inline std::string as_watts(const figure_value& value) {
  return significant(number_of(value).value_or(0), " W");
}

inline std::string as_joules(const figure_value& value) {
  return in_units(number_of(value).value_or(0) * 1e6, 1000,
                  {" uJ", " mJ", " J", " kJ", " MJ", " GJ"});
}

inline std::string as_flops(const figure_value& value) {
  return in_units(number_of(value).value_or(0), 1000,
                  {" FLOP", " kFLOP", " MFLOP", " GFLOP", " TFLOP", " PFLOP", " EFLOP", " ZFLOP"});
}

inline std::string as_flop_rate(const figure_value& value) { return as_flops(value) + "/s"; }

inline constexpr figure_unit plain{"", literal_of, "String"};  ///< a word or a flag
inline constexpr figure_unit share{"", as_share, "percent"};   ///< from 0 to 1
inline constexpr figure_unit size{"", as_bytes, "bytes"};      ///< the key names the unit
inline constexpr figure_unit rate{"_per_second", as_rate, "rate"};
inline constexpr figure_unit joules{"_j", as_joules, "joules"};
inline constexpr figure_unit watts{"_w", as_watts, "watts"};
inline constexpr figure_unit hertz{"_hz", as_hertz, "hertz"};
inline constexpr figure_unit flops{"", as_flops, "flops"};
inline constexpr figure_unit flop_rate{"_per_second", as_flop_rate, "flopRate"};

}  // namespace unit

}  // namespace output
BUSYTIME_END_DETAIL
