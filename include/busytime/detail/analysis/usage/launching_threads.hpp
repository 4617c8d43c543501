// Gives each moment to one launching thread: the one that launches next. Adding the threads up
// would let those that have no work outweigh the one that the GPU depends on.
#pragma once

#include <algorithm>

#include "../totals/period_set.hpp"
#include "sharing_inputs.hpp"

BUSYTIME_BEGIN_DETAIL

class launching_threads {
 public:
  void on_operation(const operation& op) {
    // A shift is counted once samples have passed its end, so it must not grow for ever.
    constexpr nanoseconds longest_joined = 10 * millisecond;
    const nanoseconds launched = std::min(op.returned, op.start);
    if (launched <= last_.to) return;
    last_ = {last_.to, launched, op.thread};
    if (!shifts_.empty() && shifts_.back().thread == op.thread &&
        launched - shifts_.back().from < longest_joined) {
      shifts_.back().to = launched;
    } else {
      shifts_.push(last_);
    }
  }

  /// Counts the shifts whose samples have come.
  void advance(const sharing_inputs& in, nanoseconds now, period_span periods) {
    while (!shifts_.empty() &&
           (shifts_.size() > limit::operations_for_samples ||
            in.has_host_samples(shifts_.front().thread, shifts_.front().to, now))) {
      count(shifts_.front(), in.threads, periods);
      shifts_.pop_front();
    }
  }

  /// The time since the last launch goes to the thread that made it.
  void finish(const host_samples& samples, period_span periods) {
    for (; !shifts_.empty(); shifts_.pop_front()) count(shifts_.front(), samples, periods);
    count({last_.to, samples.last_end(last_.thread), last_.thread}, samples, periods);
  }

 private:
  struct shift {
    nanoseconds from, to;
    std::uint16_t thread;
  };

  /// Only the sampled time counts, which leaves out pauses.
  void count(const shift& of, const host_samples& samples, period_span periods) {
    for (period_totals& each : periods) {
      const nanoseconds from = std::max(of.from, each.since);
      if (of.to <= from) continue;
      samples.split(of.thread, from, of.to, totals_);
      totals_.time = totals_.alone = totals_.sampled();
      each.usage.threads.add(totals_);
    }
  }

  ring<shift> shifts_;
  shift last_{-never / 2, -never / 2, 0};
  host_totals totals_;
};

BUSYTIME_END_DETAIL
