// Gives the time of operations and of gaps to the stacks that were sampled then.
#pragma once

#include <algorithm>

#include "../history/operation.hpp"
#include "../history/stack_log.hpp"
#include "../totals/device_totals.hpp"

BUSYTIME_BEGIN_DETAIL

inline void vote_for_call(line_votes& votes, const sampled_stack& call, nanoseconds time) {
  votes.add(call.stack, static_cast<double>(time) * call.calls);
}

[[gnu::noinline]] inline void vote_for_launch(line_votes& votes, const stack_log& stacks,
                                              const operation& op, nanoseconds time) {
  vote_for_call(votes, stacks.of_call(op.thread, op.launched, op.returned), time);
}

/// For a part of the gap before `op`. In a `brief` gap, the host only prepared that launch.
[[gnu::noinline]] inline void vote_for_gap(idle_entry& entry, const stack_log& stacks,
                                           const operation& op, const drain& last, bool brief,
                                           nanoseconds from, nanoseconds until) {
  if (entry.cause == idle_cause::synchronization) {
    vote_for_call(entry.lines, last.stack, until - from);
  } else if (entry.cause == idle_cause::api_call) {
    vote_for_call(entry.lines, stacks.of_call(op.thread, from, until), until - from);
  } else if (brief || from >= op.launched) {
    vote_for_launch(entry.lines, stacks, op, until - from);
  } else {
    const ring<sampled_stack>& samples = stacks.between_calls(op.thread);
    for (sequence at = samples.lower_bound(&sampled_stack::time, from);
         at < samples.end() && until > samples[at].time; ++at) {
      // The first sample after a pause or a long sleep would outweigh many gaps.
      const nanoseconds most = std::max(samples[at].time - from, 4 * millisecond);
      entry.lines.add(samples[at].stack, static_cast<double>(std::min(samples[at].length, most)));
    }
  }
}

BUSYTIME_END_DETAIL
