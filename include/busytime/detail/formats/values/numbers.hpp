// Numbers and enumerators as words. Only integers reach snprintf, so the locale plays no part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "../../../report/report.hpp"
#include "../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// A formatted number. It has no destructor, so passing many in one call compiles to little.
struct word {
  char text[64];

  operator std::string_view() const { return text; }
};

/// The nearest integer. Clamped so that sums of a few cannot overflow; 0 for NaN.
BUSYTIME_COLD std::int64_t nearest(double value) {
  constexpr double limit = 1.5e18;
  if (__builtin_isnan(value) != 0) return 0;
  return __builtin_llround(value > limit ? limit : value < -limit ? -limit : value);
}

inline std::int64_t whole_ns(duration time) { return nearest(time.count() * 1e6); }

/// `scaled` over 10^`decimals`, exactly, followed by `unit`.
BUSYTIME_COLD word decimal(std::int64_t scaled, int decimals = 0, const char* unit = "") {
  char digits[24];
  const auto size = static_cast<unsigned long long>(scaled < 0 ? -scaled : scaled);
  const int whole = std::snprintf(digits, sizeof digits, "%0*llu", decimals + 1, size) - decimals;
  word result{};
  (void)std::snprintf(result.text, sizeof result.text, "%s%.*s%s%.9s%.8s", scaled < 0 ? "-" : "",
                      whole, digits, decimals > 0 ? "." : "", digits + whole, unit);
  return result;
}

BUSYTIME_COLD word count(std::uint64_t number) {
  word result{};
  (void)std::snprintf(result.text, sizeof result.text, "%llu",
                      static_cast<unsigned long long>(number));
  return result;
}

/// "1 call", "2 calls".
BUSYTIME_COLD word count(std::uint64_t number, const char* noun) {
  word result{};
  (void)std::snprintf(result.text, sizeof result.text, "%llu %s%s",
                      static_cast<unsigned long long>(number), noun, number == 1 ? "" : "s");
  return result;
}

/// Three significant digits.
BUSYTIME_COLD word significant(double value, const char* unit = "") {
  const double size = value < 0 ? -value : value;
  if (size < 9.995) return decimal(nearest(value * 100), 2, unit);
  if (size < 99.95) return decimal(nearest(value * 10), 1, unit);
  return decimal(nearest(value), 0, unit);
}

/// `value`, a whole number of the first unit, in the unit that leaves it below 1000.
BUSYTIME_COLD word in_units(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; (value >= 999.5 || value <= -999.5) && unit + 1 != units.end(); ++unit) value /= step;
  return unit == units.begin() ? decimal(nearest(value), 0, *unit) : significant(value, *unit);
}

BUSYTIME_COLD word time_text(duration time) {
  if (whole_ns(time) == 0) return {"0"};
  return in_units(time.count() * 1e6, 1000, {" ns", " us", " ms", " s"});
}

BUSYTIME_COLD word time_text(const std::optional<duration>& time) {
  return time ? time_text(*time) : word{"n/a"};
}

BUSYTIME_COLD word bytes_text(std::uint64_t bytes) {
  return in_units(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB"});
}

BUSYTIME_COLD word rate_text(const std::optional<double>& bytes_per_second) {
  if (!bytes_per_second) return {"n/a"};
  return in_units(*bytes_per_second, 1000, {" B/s", " kB/s", " MB/s", " GB/s", " TB/s"});
}

inline word percent(double fraction) { return decimal(nearest(fraction * 100), 0, "%"); }
inline word fine_percent(double fraction) { return decimal(nearest(fraction * 1000), 1, "%"); }

inline const char* name_of(source value) {
  return value == source::cupti ? "cupti" : value == source::events ? "events" : "none";
}

BUSYTIME_COLD const char* name_of(cause value) {
  switch (value) {
    case cause::host: return "host";
    case cause::dependency: return "dependency";
    case cause::contention: return "contention";
    case cause::launch: return "launch";
    default: return "other";
  }
}

BUSYTIME_COLD const char* name_of(ordering value) {
  switch (value) {
    case ordering::stream: return "stream";
    case ordering::event: return "event";
    case ordering::default_stream: return "default_stream";
    case ordering::graph: return "graph";
    default: return "none";
  }
}

BUSYTIME_COLD const char* name_of(slice::type value) {
  switch (value) {
    case slice::type::kernel: return "kernel";
    case slice::type::copy: return "copy";
    case slice::type::memset: return "memset";
    default: return "wait";
  }
}

/// "step/solve".
BUSYTIME_COLD std::string joined(const scope_path& path) {
  std::string out;
  for (const std::string& name : path) put(out, {&name == path.data() ? "" : "/", name});
  return out;
}

/// Whether `path` is `outer` or lies inside it.
BUSYTIME_COLD bool within(const scope_path& path, const scope_path& outer) {
  if (path.size() < outer.size()) return false;
  for (std::size_t i = outer.size(); i-- > 0;) {
    if (path[i] != outer[i]) return false;
  }
  return true;
}

/// "stream 13", or "stream 13 (copy)" where it has a name.
BUSYTIME_COLD std::string stream_label(const stream_id& stream) {
  if (stream.name) return concat({"stream ", count(stream.id), " (", *stream.name, ")"});
  return stream.id == 0 ? concat({"other streams"}) : concat({"stream ", count(stream.id)});
}

}  // namespace output
BUSYTIME_END_DETAIL
