// Gives the measurement of one scope call.
#pragma once

#include <string>

#include "waiter.hpp"

BUSYTIME_BEGIN_DETAIL

class ticket_reader {
 public:
  ticket_reader(capture& source, feed& feeder, const waiter& wait)
      : source_{source}, feed_{feeder}, wait_{wait} {}

  /// Returns whether the measurement is final.
  bool read(thread_state& me, abi::handle ticket, double timeout_ms, measurement& result) const {
    event_pair* pair = source_.scopes.pair_of(ticket);
    bool done = true;
    const auto check = [&] {
      source_.cupti.activity.flush(me);
      feed_.pump(me, true);
      feed_.read([&](analyzer& analysis) {
        done = analysis.is_final(ticket.call);
        if (!done) analysis.catch_up();
      });
      return done;
    };
    bool checked = false;
    wait_.until(timeout_ms, [&] {
      checked = pair == nullptr || source_.events.read(me, *pair, ticket.call);
      return checked && check();
    });
    if (!checked && timeout_ms >= 0) return false;
    if (!checked) check();
    const std::string why = source_.why_untraced();
    feed_.read([&](analyzer& analysis) { result = analysis.measure(ticket.call, why); });
    if (const std::string fault = source_.log.fault(); !fault.empty()) {
      result.complete = false;
      add_reason(result.reason, fault);
    }
    return done;
  }

 private:
  capture& source_;
  feed& feed_;
  const waiter& wait_;
};

BUSYTIME_END_DETAIL
