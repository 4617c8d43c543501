// The definitions of busytime.h, each a call of the C++ interface. Any number of files may hold
// them. The parentheses keep the macros of busytime.h away from the names.
#pragma once

#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <string>

#include "../../busytime.h"
#include "../../report/write.hpp"
#include "../../results.hpp"
#include "c_conversions.hpp"
#include "c_series.hpp"

BUSYTIME_BEGIN_DETAIL

namespace c_api {

// The handles are these objects under other names.
inline scope* object(busytime_scope* handle) noexcept { return reinterpret_cast<scope*>(handle); }

/// Waits for `timeout_ms`, or as `ticket::get` does if that is null. A null handle is an empty
/// ticket.
inline int read_ticket(const busytime_ticket* handle, const double* timeout_ms,
                       busytime_measurement* result) noexcept {
  if (const char* fault = fault_of(result)) return fail(fault);
  return without_throwing([&] {
    const ticket empty;
    const ticket& call = handle != nullptr ? *reinterpret_cast<const ticket*>(handle) : empty;
    const std::optional<measurement> measured =
        timeout_ms != nullptr ? call.get_for(duration{*timeout_ms}) : call.get();
    if (measured) write_measurement(*measured, *result);
    return measured ? BUSYTIME_OK : BUSYTIME_PENDING;
  });
}

/// The JSON of the report that `read` returns, from malloc; null after a failure.
template <class Read>
char* json_of(Read read) noexcept {
  char* copy = nullptr;
  without_throwing([&] {
    const std::string json = to_json(read());
    if (!json.empty()) copy = strdup(json.c_str());
    return copy != nullptr ? BUSYTIME_OK : fail("out of memory");
  });
  return copy;
}

}  // namespace c_api

BUSYTIME_END_DETAIL

// clang-format off

BUSYTIME_C_FUNCTION void (busytime_push_at)(const char* name, CUstream_st* stream,
                                            int default_stream, const char* file, int line) {
  CUstream_st* const timed = busytime::detail::c_api::stream_or_default(stream, default_stream);
  if (timed != nullptr) {
    busytime::push(name, timed, {file, line});
  } else {
    busytime::push(name, {file, line});
  }
}

BUSYTIME_C_FUNCTION void (busytime_push)(const char* name) {
  (busytime_push_at)(name, nullptr, 0, nullptr, 0);
}

BUSYTIME_C_FUNCTION void (busytime_push_stream)(const char* name, CUstream_st* stream) {
  (busytime_push_at)(name, stream, 1, nullptr, 0);
}

BUSYTIME_C_FUNCTION int (busytime_pop)() {
  return busytime::pop() ? BUSYTIME_OK : busytime::detail::c_api::fail("there is no push to pop");
}

BUSYTIME_C_FUNCTION void (busytime_name_stream_as)(CUstream_st* stream, int default_stream,
                                                   const char* name) {
  busytime::name_stream<1>(busytime::detail::c_api::stream_or_default(stream, default_stream),
                           name);
}

BUSYTIME_C_FUNCTION void (busytime_name_stream)(CUstream_st* stream, const char* name) {
  (busytime_name_stream_as)(stream, 1, name);
}

BUSYTIME_C_FUNCTION busytime_scope* (busytime_open_at)(const char* name, CUstream_st* stream,
                                                       int default_stream, const char* file,
                                                       int line) {
  if (busytime::detail::running_engine() == nullptr) return nullptr;
  CUstream_st* const timed = busytime::detail::c_api::stream_or_default(stream, default_stream);
  const busytime::location at{file, line};
  return reinterpret_cast<busytime_scope*>(timed != nullptr
                                               ? new (std::nothrow) busytime::scope{name, timed, at}
                                               : new (std::nothrow) busytime::scope{name, at});
}

BUSYTIME_C_FUNCTION busytime_scope* (busytime_open)(const char* name) {
  return (busytime_open_at)(name, nullptr, 0, nullptr, 0);
}

BUSYTIME_C_FUNCTION busytime_scope* (busytime_open_stream)(const char* name, CUstream_st* stream) {
  return (busytime_open_at)(name, stream, 1, nullptr, 0);
}

BUSYTIME_C_FUNCTION busytime_scope* (busytime_open_all_threads_at)(const char* name,
                                                                   const char* file, int line) {
  if (busytime::detail::running_engine() == nullptr) return nullptr;
  return reinterpret_cast<busytime_scope*>(
      new (std::nothrow) busytime::scope{name, busytime::all_threads, {file, line}});
}

BUSYTIME_C_FUNCTION busytime_scope* (busytime_open_all_threads)(const char* name) {
  return (busytime_open_all_threads_at)(name, nullptr, 0);
}

BUSYTIME_C_FUNCTION void (busytime_add_work)(double bytes, double flops) {
  busytime::add_work({bytes, flops});
}

BUSYTIME_C_FUNCTION void (busytime_scope_add_work)(busytime_scope* scope, double bytes,
                                                   double flops) {
  if (scope != nullptr) busytime::detail::c_api::object(scope)->add_work({bytes, flops});
}

BUSYTIME_C_FUNCTION void (busytime_add_items)(double items) { busytime::add_work({0, 0, items}); }

BUSYTIME_C_FUNCTION void (busytime_scope_add_items)(busytime_scope* scope, double items) {
  if (scope != nullptr) busytime::detail::c_api::object(scope)->add_work({0, 0, items});
}

BUSYTIME_C_FUNCTION void (busytime_close)(busytime_scope* scope) {
  delete busytime::detail::c_api::object(scope);
}

BUSYTIME_C_FUNCTION busytime_ticket* (busytime_stop)(busytime_scope* scope) {
  if (scope == nullptr) return nullptr;
  busytime::scope* const call = busytime::detail::c_api::object(scope);
  auto* const ticket = new (std::nothrow) busytime::ticket{call->stop()};
  delete call;
  return reinterpret_cast<busytime_ticket*>(ticket);
}

BUSYTIME_C_FUNCTION int (busytime_ticket_get)(const busytime_ticket* ticket,
                                              busytime_measurement* result) {
  return busytime::detail::c_api::read_ticket(ticket, nullptr, result);
}

BUSYTIME_C_FUNCTION int (busytime_ticket_get_for)(const busytime_ticket* ticket, double timeout_ms,
                                                  busytime_measurement* result) {
  return busytime::detail::c_api::read_ticket(ticket, &timeout_ms, result);
}

BUSYTIME_C_FUNCTION void (busytime_ticket_free)(busytime_ticket* ticket) {
  delete reinterpret_cast<busytime::ticket*>(ticket);
}

BUSYTIME_C_FUNCTION int (busytime_print)() {
  namespace c_api = busytime::detail::c_api;
  return c_api::without_throwing([] { return c_api::code_of(busytime::print()); });
}

BUSYTIME_C_FUNCTION int (busytime_write)(const char* path) {
  namespace c_api = busytime::detail::c_api;
  if (path == nullptr) return c_api::fail("cannot write the report: the path is null");
  return c_api::without_throwing(
      [&] { return c_api::code_of(busytime::write(busytime::collect(), path)); });
}

BUSYTIME_C_FUNCTION char* (busytime_report_json)(double timeout_ms) {
  return busytime::detail::c_api::json_of([&] {
    return timeout_ms >= 0 ? busytime::collect(busytime::duration{timeout_ms}) : busytime::collect();
  });
}

BUSYTIME_C_FUNCTION busytime_interval* (busytime_interval_create)() {
  if (busytime::detail::running_engine() == nullptr) return nullptr;
  return reinterpret_cast<busytime_interval*>(new (std::nothrow) busytime::interval);
}

BUSYTIME_C_FUNCTION char* (busytime_interval_next_json)(busytime_interval* interval,
                                                        double timeout_ms) {
  return busytime::detail::c_api::json_of([&] {
    auto* const wanted = reinterpret_cast<busytime::interval*>(interval);
    busytime::interval empty{nullptr};
    return (wanted != nullptr ? *wanted : empty)
        .next(busytime::detail::c_api::timeout_of(timeout_ms));
  });
}

BUSYTIME_C_FUNCTION void (busytime_interval_free)(busytime_interval* interval) {
  delete reinterpret_cast<busytime::interval*>(interval);
}

BUSYTIME_C_FUNCTION void (busytime_free)(char* text) { std::free(text); }

BUSYTIME_C_FUNCTION int (busytime_start)(const busytime_options* options) {
  namespace c_api = busytime::detail::c_api;
  return c_api::without_throwing([&] {
    busytime::detail::option_values settings;
    const busytime::status read =
        options != nullptr ? c_api::read_options(*options, settings) : busytime::status{};
    return c_api::code_of(read ? busytime::start(settings.asked) : read);
  });
}

BUSYTIME_C_FUNCTION void (busytime_reset)() { busytime::reset(); }

BUSYTIME_C_FUNCTION void (busytime_pause)() { busytime::pause(); }

BUSYTIME_C_FUNCTION void (busytime_resume)() { busytime::resume(); }

BUSYTIME_C_FUNCTION const char* (busytime_error)() { return busytime::detail::c_api::last_error; }

// clang-format on
