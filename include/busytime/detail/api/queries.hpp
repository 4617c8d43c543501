// The calls into the engine that encode or decode a struct.
#pragma once

#include <new>
#include <optional>
#include <string>

#include "../../options.hpp"
#include "../../report/report.hpp"
#include "../../status.hpp"
#include "../abi/link.hpp"

#ifndef BUSYTIME_DECLARATIONS_ONLY
#include "../abi/wire.hpp"
#include "../options/table.hpp"
#endif

BUSYTIME_BEGIN_DETAIL

inline abi::receiver into_text(std::string& text) {
  const auto take = [](void* target, abi::text bytes) {
    static_cast<std::string*>(target)->assign(bytes.data, bytes.length);
  };
  return {take, &text};
}

/// A negative time counts as 0, and none as the one from the options.
inline double wait_ms(const std::optional<duration>& timeout) {
  if (!timeout) return abi::default_timeout;
  return timeout->count() > 0 ? timeout->count() : 0;
}

/// What stays if the engine sends no answer. It is short enough to need no memory itself.
inline constexpr const char* no_answer = "out of memory";

/// A template, so that a file compiles only what it calls. busytime::compiled instantiates it.
template <class Report = report>
struct queries {
  static status start(const abi::table& engine, const options& chosen);
  /// Returns whether `result` is final.
  static bool read_ticket(const abi::table& engine, abi::handle call, double timeout_ms,
                          measurement& result);
  /// `interval` is 0 for the totals.
  static Report read_report(const abi::table& engine, abi::id interval, double timeout_ms);
  /// Has the engine do what `own_writers::render` does.
  static std::string render(const Report& result, const text_options& text, abi::output to);
};

#ifndef BUSYTIME_DECLARATIONS_ONLY

template <class Report>
status queries<Report>::start(const abi::table& engine, const options& chosen) {
  const option_values values{chosen, {}};
  status result;
  engine.start(setting_list{values}.items, into_text(result.error));
  return result;
}

template <class Report>
bool queries<Report>::read_ticket(const abi::table& engine, abi::handle call, double timeout_ms,
                                  measurement& result) {
  result.reason = no_answer;
  return engine.read_ticket(call, timeout_ms, into(result));
}

template <class Report>
Report queries<Report>::read_report(const abi::table& engine, abi::id interval, double timeout_ms) {
  Report result;
  result.reason = no_answer;
  result.complete = false;
  engine.read_report(interval, timeout_ms, into(result));
  return result;
}

template <class Report>
std::string queries<Report>::render(const Report& result, const text_options& text,
                                    abi::output to) {
  const abi::table* engine = any_engine();
  if (engine == nullptr) {
    const char* why = explain_no_engine();
    return to.gives_text() ? "" : why;
  }
  std::string answer = to.gives_text() ? "" : no_answer;
#ifdef __cpp_exceptions
  try {
#endif
    option_values values;
    values.asked.text = text;
    const std::string bytes = encode(result);
    engine->render({bytes.data(), bytes.size()}, setting_list{values}.items, to, into_text(answer));
#ifdef __cpp_exceptions
  } catch (const std::bad_alloc&) {  // the answer says so already
  }
#endif
  return answer;
}

#endif

BUSYTIME_END_DETAIL
