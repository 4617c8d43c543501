// Simulated GPUs: when an operation runs, by CUDA's rules of ordering.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "simulator.hpp"

namespace sim {

class simulated_gpus {
 public:
  explicit simulated_gpus(random_source& rng) : rng_{rng} {}

  /// When what a stream has been given so far ends, event waits included.
  nanoseconds tail(stream of) { return std::max(state(of).ends, state(of).waits_until); }

  void wait(stream waiting, nanoseconds until) {
    state(waiting).waits_until = std::max(state(waiting).waits_until, until);
  }

  /// When work that is put into a stream now is free to run.
  nanoseconds free_at(stream into) { return std::max(state(into).ends, free_of_others(into)); }

  /// Sets the times of `op`, whose `ready` is known. With `early`, as after a programmatic launch,
  /// it needs the stream's previous operation only to have started.
  void run(true_operation& op, stream into, bool early) {
    const nanoseconds from = early ? std::max(state(into).starts, free_of_others(into)) : op.ready;
    op.held_up = rng_.one_in(40) ? rng_.between(100 * us, 1 * ms) : 0;
    op.start = std::max(from, op.returned) + op.held_up + rng_.between(1 * us, 6 * us);
    for (bool moved = true; moved;) {
      moved = false;
      for (const true_operation& other : scheduled_) {
        if (other.start > op.start || other.end <= op.start || !other.excludes(op)) continue;
        op.start = other.end + 1;
        moved = true;
      }
    }
    const nanoseconds longest = rng_.one_in(60) ? 15 * ms : rng_.one_in(3) ? 1 * ms : 30 * us;
    op.end = op.start + rng_.between(1 * us, longest) / (op.name == twice_as_fast ? 2 : 1);
    scheduled_.push_back(op);
    state(into).starts = std::max(state(into).starts, op.start);
    state(into).ends = std::max(state(into).ends, op.end);
    idle_at = std::max(idle_at, op.end);
  }

  nanoseconds idle_at = 0;
  std::string twice_as_fast;  ///< a kernel

 private:
  struct stream_state {
    stream self;
    nanoseconds starts = 0, ends = 0, waits_until = 0;
  };

  stream_state& state(stream of) {
    return streams_.emplace(of.key(), stream_state{of}).first->second;
  }

  nanoseconds free_of_others(stream into) {
    nanoseconds time = state(into).waits_until;
    for (const auto& [key, other] : streams_) {
      const bool ordered =
          (other.self.flags | into.flags) == (leave_note::legacy | leave_note::blocking);
      if (ordered && other.self.device == into.device) time = std::max(time, other.ends);
    }
    return time;
  }

  random_source& rng_;
  std::map<std::uint64_t, stream_state> streams_;
  std::vector<true_operation> scheduled_;
};

}  // namespace sim
