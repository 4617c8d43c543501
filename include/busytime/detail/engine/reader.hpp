// Waits for results, and adds to them what only the engine knows.
#pragma once

#include <algorithm>
#include <string>

#include "exit_report.hpp"
#include "parts.hpp"

BUSYTIME_BEGIN_DETAIL

class reader {
 public:
  explicit reader(engine_parts& parts) : parts_{parts} {}

  /// Returns whether the measurement is final.
  bool read_ticket(thread_state& me, abi::handle ticket, double timeout_ms, measurement& result) {
    event_pair* pair = parts_.scopes.pair_of(ticket);
    bool done = true;
    const auto check = [&] {
      parts_.cupti.flush(me);
      parts_.feeder.pump(me, true);
      parts_.feeder.read([&](analyzer& analysis) {
        done = analysis.is_final(ticket.call);
        if (!done) analysis.catch_up();
      });
      return done;
    };
    bool checked = false;
    wait_until(timeout_ms, [&] {
      checked = pair == nullptr || parts_.events.read(me, *pair, ticket.call);
      return checked && check();
    });
    if (!checked && timeout_ms >= 0) return false;
    if (!checked) check();
    const std::string why = why_untraced();
    result.reason = "busytime ran out of memory";
    parts_.feeder.read([&](analyzer& analysis) { result = analysis.measure(ticket.call, why); });
    if (parts_.short_of_memory && result.complete) {
      result.complete = false;
      add_reason(result.reason, "busytime ran out of memory");
    }
    return done;
  }

  report read_report(thread_state& me, double timeout_ms) {
    settle(me, timeout_ms);
    report result;
    if (!parts_.feeder.read([&](analyzer& analysis) { result = analysis.make_report(); }))
      parts_.host.out_of_memory();
    describe(result);
    return result;
  }

  /// Waits for the records and events of what was launched so far.
  void settle(thread_state& me, double timeout_ms) {
    const tick asked = stamp();
    const nanoseconds began = now() + microsecond;  // notes' times are interpolated
    wait_until(timeout_ms, [&] {
      parts_.events.read_all(me);
      const bool events_read = !parts_.events.has_unread(asked);
      parts_.cupti.flush(me);
      parts_.feeder.pump(me);
      bool done = true;
      parts_.feeder.read(
          [&](analyzer& analysis) { done = events_read && analysis.pending(began) == 0; });
      return done;
    });
  }

 private:
  /// Polls without sleeping at first, as a sleep would add to a short wait's latency.
  template <class Done>
  bool wait_until(double timeout_ms, Done done) const {
    constexpr double longest_ms = 1e12;
    constexpr nanoseconds between_polls = 20 * microsecond, eager = 200 * millisecond;
    const nanoseconds began = now();
    const double asked_ms = timeout_ms < 0 ? parts_.timeout_ms.load() : timeout_ms;
    const double limit_ms = asked_ms > 0 && !parts_.left_cuda ? std::min(asked_ms, longest_ms) : 0;
    const nanoseconds deadline = began + static_cast<nanoseconds>(limit_ms * millisecond);
    for (nanoseconds time = began; !done(); time = now()) {
      if (now() >= deadline) return false;
      if (time - began > eager) sleep_for(std::min((time - began) / 2000, millisecond));
      while (now() < time + between_polls) yield();
    }
    return true;
  }

  std::string why_untraced() {
    if (const cu::result error = parts_.events.init_error; error != cu::success) {
      return "no usable GPU (cuInit gave error " + std::to_string(error) + ')';
    }
    return parts_.untraced.empty() ? parts_.cupti.trouble() : parts_.untraced;
  }

  void describe(report& result) {
    const tracer::stage stage = parts_.cupti.current_stage();
    const bool has_gpu = parts_.driver.version != 0 && parts_.events.init_error == cu::success;
    const bool traced =
        has_gpu && stage != tracer::stage::absent && stage != tracer::stage::refused;
    result.source = traced ? source::cupti : has_gpu ? source::events : source::none;
    std::string reason = why_untraced();
    if (!traced) forget_gpu_figures(result);
    if (parts_.cupti.clock_stepped)
      add_reason(reason, "the system clock was set, so times around then may be wrong");
    if (parts_.short_of_memory) add_reason(reason, "busytime ran out of memory");
    result.complete = result.complete && !parts_.cupti.clock_stepped && !parts_.short_of_memory;
    add_reason(reason, result.reason);
    result.reason = reason;
    for (std::string& warning : parts_.out.warnings())
      result.warnings.push_back(std::move(warning));
    result.sample = parts_.settings.sample;
    result.host = host_name();
    result.process = process_id();
    result.rank = mpi_rank();
    if (!parts_.settings.unified_memory || parts_.cupti.counts_paging) return;
    result.unified_memory_reason =
        traced ? parts_.cupti.paging_trouble() : "the counters need CUPTI";
    result.unified_memory.reset();
    for (scope_row& row : result.scopes) row.unified_memory.reset();
  }

  /// The analysis expected records, as CUPTI was subscribed to before CUDA turned out to have none.
  static void forget_gpu_figures(report& result) {
    result.complete = true;
    result.reason.clear();
    result.lost = {};
    for (scope_row& row : result.scopes) {
      figures known;
      known.host = row.host;
      known.elapsed = row.elapsed;
      if (!row.busy && row.elapsed_calls > 0) known.reason = row.reason;
      static_cast<figures&>(row) = known;
      row.busy_per_call.reset();
    }
  }

  engine_parts& parts_;
};

BUSYTIME_END_DETAIL
