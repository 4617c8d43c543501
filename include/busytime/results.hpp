// Scopes, and their results as data: tickets, reports and the switches. It holds neither the engine
// nor the writers, and compiles in a fraction of the time of busytime.hpp.
#pragma once

#include <optional>
#include <string>
#include <utility>
#if !defined(BUSYTIME_COMPILED) || defined(BUSYTIME_DISABLE)
#include <algorithm>  // a tenth of the time of a file that holds only declarations
#endif

#include "detail/api/queries.hpp"
#include "interval.hpp"
#include "options.hpp"
#include "report/report.hpp"
#include "scope.hpp"
#include "status.hpp"

BUSYTIME_BEGIN

inline auto ticket::read(double timeout_ms, measurement& result) const {
  if (engine_ != nullptr) return detail::query_ticket(*engine_, call_, timeout_ms, result);
  result.reason = "the ticket is empty: busytime is switched off, or the scope was stopped twice";
  return true;
}

template <class Duration>
auto ticket::get_for(Duration timeout) const {
  const double timeout_ms = duration{timeout}.count();
  std::optional<measurement> result{std::in_place};
  if (!read(timeout_ms > 0 ? timeout_ms : 0, *result)) result.reset();
  return result;
}

inline auto ticket::try_get() const { return get_for(duration::zero()); }

inline auto ticket::get() const {
  measurement result;
  read(abi::default_timeout, result);
  return result;
}

BUSYTIME_END

BUSYTIME_BEGIN_API

/// Begins tracing now and not at the first scope. Once tracing has begun, only `report` and
/// `timeout` can change. A fall-back to events or host time is no error: the report explains it.
inline status start(options settings = {}) {
  const abi::table* engine = detail::any_engine();
  return engine != nullptr ? detail::query_start(*engine, std::move(settings)) : status{};
}

/// Drops what was gathered, and the work that is still in flight. Open scopes begin anew.
inline void reset() noexcept {
  if (const abi::table* engine = detail::running_engine()) engine->reset();
}

/// Stops gathering, on all threads, until `resume`.
inline void pause() noexcept {
  if (const abi::table* engine = detail::running_engine()) engine->set_paused(true);
}

inline void resume() noexcept {
  if (const abi::table* engine = detail::running_engine()) engine->set_paused(false);
}

// Even an unused function that returns a report makes each file compile its destructor.
#if defined(BUSYTIME_DECLARATIONS_ONLY) && !defined(BUSYTIME_DISABLE)

using detail::compiled::collect;   // NOLINT(misc-unused-using-decls)
using detail::compiled::snapshot;  // NOLINT(misc-unused-using-decls)

#else

/// The report, after waiting at most `timeout` for the work launched so far. Tracing goes on.
[[nodiscard]] inline report collect(std::optional<duration> timeout = {}) {
  if (const abi::table* engine = detail::running_engine()) {
    if (!timeout) return detail::query_report(*engine, abi::default_timeout);
    return detail::query_report(*engine, std::max(timeout->count(), 0.0));
  }
  report result;
  result.reason = "busytime is switched off";
  return result;
}

/// The report as it stands, without waiting; unfinished work is counted as pending.
[[nodiscard]] inline report snapshot() { return collect(duration::zero()); }

#endif

/// Unified-memory evictions so far, cheap enough to poll. Absent when they are not being counted.
[[nodiscard]] inline std::optional<std::uint64_t> evictions() noexcept {
  const abi::table* engine = detail::running_engine();
  const long long count = engine != nullptr ? engine->evictions() : -1;
  if (count < 0) return std::nullopt;
  return static_cast<std::uint64_t>(count);
}

BUSYTIME_END_API
