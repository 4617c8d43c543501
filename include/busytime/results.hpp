// All of the interface without the engine: scopes, tickets, reports, their output and the switches.
// It compiles in a fraction of the time of busytime.hpp, which one file of the program includes.
// Most functions are templates only so that a file compiles no more than it calls.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "detail/api/queries.hpp"
#include "interval.hpp"
#include "options.hpp"
#include "report/output.hpp"
#include "report/report.hpp"
#include "scope.hpp"
#include "series.hpp"
#include "status.hpp"

BUSYTIME_BEGIN

template <class Measurement>
bool ticket::read(double timeout_ms, Measurement& result) const {
  if (engine_ != nullptr)
    return detail::queries<>::read_ticket(*engine_, call_, timeout_ms, result);
  result.reason = "the ticket is empty: busytime is switched off, or the scope was stopped twice";
  return true;
}

template <class Duration, class Measurement>
auto ticket::get_for(Duration timeout) const {
  std::optional<Measurement> result{std::in_place};
  if (!read(detail::wait_ms(duration{timeout}), *result)) result.reset();
  return result;
}

template <class Measurement>
auto ticket::try_get() const {
  return get_for<duration, Measurement>(duration::zero());
}

template <class Measurement>
auto ticket::get() const {
  Measurement result;
  read(abi::default_timeout, result);
  return result;
}

BUSYTIME_END

BUSYTIME_BEGIN_API

/// Begins tracing now and not at the first scope. Once tracing has begun, only `report` and
/// `timeout` can change. A fall-back to events or host time is no error: the report explains it.
template <class Report = report>
status start(const options& settings = {}) {
  const abi::table* engine = detail::any_engine();
  return engine != nullptr ? detail::queries<Report>::start(*engine, settings) : status{};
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

/// The report, after waiting at most `timeout` for the work launched so far. Tracing goes on.
template <class Report = report>
[[nodiscard]] Report collect(std::optional<duration> timeout = {}) {
  if (const abi::table* engine = detail::running_engine()) {
    return detail::queries<Report>::read_report(*engine, 0, detail::wait_ms(timeout));
  }
  Report result;
  result.reason = detail::why_inactive();
  return result;
}

/// The report as it stands, without waiting; unfinished work is counted as pending.
template <class Report = report>
[[nodiscard]] Report snapshot() {
  return collect<Report>(duration::zero());
}

/// Prints `collect()` to stderr, with the `text_options` that the environment sets. Prints nothing
/// when busytime is switched off.
inline status print() {
  if (detail::any_engine() == nullptr) return {detail::explain_no_engine()};
  const abi::table* engine = detail::running_engine();
  if (engine == nullptr) return {};
  status result{detail::no_answer};
  engine->print(detail::into_text(result.error));
  return result;
}

/// Unified-memory evictions so far, cheap enough to poll. Absent when they are not being counted.
[[nodiscard]] inline std::optional<std::uint64_t> evictions() noexcept {
  const abi::table* engine = detail::running_engine();
  const long long count = engine != nullptr ? engine->evictions() : -1;
  if (count < 0) return std::nullopt;
  return static_cast<std::uint64_t>(count);
}

BUSYTIME_END_API
