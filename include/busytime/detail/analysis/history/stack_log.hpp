// Each thread's recently sampled stacks.
#pragma once

#include <cstdint>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/stacks.hpp"

BUSYTIME_BEGIN_DETAIL

struct sampled_stack {
  nanoseconds time = 0, length = 0;    // as in its note
  std::uint32_t stack = 0, calls = 0;  ///< no calls: no stack was taken
};

class stack_log {
 public:
  /// Those from before `settled` matter only to a long gap, and to none before `needed_from`.
  void add(nanoseconds time, const stack_note& taken, nanoseconds needed_from,
           nanoseconds settled) {
    const std::size_t index = index_of(taken.thread, taken.flags & stack_note::between_calls);
    if (index >= logs_.size()) logs_.resize(index + 1);
    ring<sampled_stack>& log = logs_[index];
    while (!log.empty() && log.front().time < needed_from) log.pop_front();
    const bool old = !log.empty() && log.front().time < settled;
    log.push_within(old ? limit::settled_notes : limit::waiting_notes,
                    {time, taken.length, taken.stack, taken.calls});
  }

  [[nodiscard]] bool any() const { return !logs_.empty(); }

  /// The stack of the API call that the thread was in from `from` to `to`.
  [[nodiscard]] sampled_stack of_call(std::uint16_t thread, nanoseconds from,
                                      nanoseconds to) const {
    const ring<sampled_stack>& log = log_at(index_of(thread, 0));
    const sequence at = log.lower_bound(&sampled_stack::time, from + 1);
    if (at == log.end()) return {};
    // A length is less exact than a time, and a long call must not reach into the one before.
    const sampled_stack& next = log[at];
    return next.time - next.length + next.length / 512 < to ? next : sampled_stack{};
  }

  [[nodiscard]] const ring<sampled_stack>& between_calls(std::uint16_t thread) const {
    return log_at(index_of(thread, stack_note::between_calls));
  }

 private:
  static std::size_t index_of(std::size_t thread, std::size_t kind) { return 2 * thread + kind; }

  [[nodiscard]] const ring<sampled_stack>& log_at(std::size_t index) const {
    return index < logs_.size() ? logs_[index] : empty_;
  }

  vector<ring<sampled_stack>> logs_;
  ring<sampled_stack> empty_;
};

BUSYTIME_END_DETAIL
