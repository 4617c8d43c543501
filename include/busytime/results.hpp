// Scopes, and their results as data: tickets, reports and the switches. It holds neither the engine
// nor the writers, and compiles in a fraction of the time of busytime.hpp.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "options.hpp"
#include "report/report.hpp"
#include "scope.hpp"
#include "status.hpp"

// nvcc parses every file a second time for the device, where declarations are enough.
#ifndef __CUDA_ARCH__
#include "detail/abi/wire.hpp"
#endif

#ifdef __CUDA_ARCH__
#define BUSYTIME_HOST_ONLY(...)
#else
#define BUSYTIME_HOST_ONLY(...) __VA_ARGS__
#endif

BUSYTIME_BEGIN

inline auto ticket::read([[maybe_unused]] double timeout_ms, measurement& result) const {
  BUSYTIME_HOST_ONLY(if (engine_ != nullptr) {
    result.reason = "out of memory";  // short enough to need none
    return engine_->read_ticket(call_, timeout_ms, detail::into(result));
  })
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
inline status start([[maybe_unused]] options settings = {}) {
  status result;
  BUSYTIME_HOST_ONLY(if (const abi::table* engine = detail::any_engine()) {
    detail::wire out;
    out(settings);
    engine->start(out.bytes(), detail::into(result));
  })
  return result;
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
[[nodiscard]] inline report collect([[maybe_unused]] std::optional<duration> timeout = {}) {
  report result;
  BUSYTIME_HOST_ONLY(if (const abi::table* engine = detail::running_engine()) {
    result.reason = "out of memory";
    result.complete = false;
    engine->read_report(timeout ? std::max(timeout->count(), 0.0) : abi::default_timeout,
                        detail::into(result));
    return result;
  })
  result.reason = "busytime is switched off";
  return result;
}

/// The report as it stands, without waiting; unfinished work is counted as pending.
[[nodiscard]] inline report snapshot() { return collect(duration::zero()); }

/// Unified-memory evictions so far, cheap enough to poll. Absent when they are not being counted.
[[nodiscard]] inline std::optional<std::uint64_t> evictions() noexcept {
  const abi::table* engine = detail::running_engine();
  const long long count = engine != nullptr ? engine->evictions() : -1;
  if (count < 0) return std::nullopt;
  return static_cast<std::uint64_t>(count);
}

BUSYTIME_END_API

#undef BUSYTIME_HOST_ONLY
