// Gives each moment to one launching thread: the one that launches next. Adding the threads up
// would let those that have no work outweigh the one that the GPU depends on.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../correlate/operation.hpp"
#include "host_samples.hpp"

BUSYTIME_BEGIN_DETAIL

class launch_turns {
 public:
  void on_operation(const operation& op) {
    // A turn is counted once samples have passed its end, so it must not grow for ever.
    constexpr nanoseconds longest_joined = 10 * millisecond;
    const nanoseconds launched = std::min(op.returned, op.start);
    if (launched <= last_.to) return;
    last_ = {last_.to, launched, op.thread};
    if (!turns_.empty() && turns_.back().thread == op.thread &&
        launched - turns_.back().from < longest_joined) {
      turns_.back().to = launched;
    } else {
      turns_.push(last_);
    }
  }

  /// Counts the turns for whose thread and end `has_samples` holds.
  template <class HasSamples>
  void advance(const host_samples& samples, HasSamples has_samples,
               const vector<usage_target>& targets) {
    while (!turns_.empty() && (turns_.size() > limit::operations_for_samples ||
                               has_samples(turns_.front().thread, turns_.front().to))) {
      count(turns_.front(), samples, targets);
      turns_.pop_front();
    }
  }

  /// The time since the last launch goes to the thread that made it.
  void finish(const host_samples& samples, const vector<usage_target>& targets) {
    for (; !turns_.empty(); turns_.pop_front()) count(turns_.front(), samples, targets);
    count({last_.to, samples.last_end(last_.thread), last_.thread}, samples, targets);
  }

 private:
  struct turn {
    nanoseconds from, to;
    std::uint16_t thread;
  };

  /// Only the sampled time counts, which leaves out pauses.
  void count(const turn& of, const host_samples& samples, const vector<usage_target>& targets) {
    for (const usage_target& each : targets) {
      const nanoseconds from = std::max(of.from, each.since);
      if (of.to <= from) continue;
      samples.split(of.thread, from, of.to, totals_);
      totals_.time = totals_.alone = totals_.sampled();
      each.totals->threads.add(totals_);
    }
  }

  ring<turn> turns_;
  turn last_{-never / 2, -never / 2, 0};
  host_totals totals_;
};

BUSYTIME_END_DETAIL
