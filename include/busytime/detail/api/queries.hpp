// The calls into the engine that encode or decode a struct.
#pragma once

#include "../../version.hpp"

#ifdef BUSYTIME_DECLARATIONS_ONLY

#include "../abi/compiled.hpp"

BUSYTIME_BEGIN_DETAIL

// NOLINTBEGIN(misc-unused-using-decls)
using compiled::query_interval;
using compiled::query_report;
using compiled::query_start;
using compiled::query_ticket;
// NOLINTEND(misc-unused-using-decls)

BUSYTIME_END_DETAIL

#else

#include "../abi/wire.hpp"

BUSYTIME_BEGIN_DETAIL

inline status query_start(const abi::table& engine, options settings) {
  status result;
  wire out;
  out(settings);
  engine.start(out.bytes(), into(result));
  return result;
}

/// Returns whether `result` is final.
inline bool query_ticket(const abi::table& engine, abi::handle call, double timeout_ms,
                         measurement& result) {
  result.reason = "out of memory";  // short enough to need none
  return engine.read_ticket(call, timeout_ms, into(result));
}

inline report query_report(const abi::table& engine, double timeout_ms) {
  report result;
  result.reason = "out of memory";
  result.complete = false;
  engine.read_report(timeout_ms, into(result));
  return result;
}

inline report query_interval(const abi::table& engine, abi::id interval, double timeout_ms) {
  report result;
  result.reason = "out of memory";
  result.complete = false;
  engine.read_interval(interval, timeout_ms, into(result));
  return result;
}

BUSYTIME_END_DETAIL

#endif
