// Turns the readings of one thread into stretches of computing, waiting for a CPU and system calls.
#pragma once

#include <algorithm>

#include "../../../base/containers/vector.hpp"
#include "../../../os/thread_probe.hpp"
#include "../../../records/samples.hpp"

BUSYTIME_BEGIN_DETAIL

/// The time between two readings goes to the state that the later one found.
///
/// Linux names the system call of a blocked thread only, and a read from the page cache never
/// blocks. Such time is named afterwards: the scheduler's ticks tell that it was spent in the
/// kernel, and the thread's I/O counts that a read or write has ended it.
class thread_history {
 public:
  struct stretch {
    nanoseconds start, end;
    counter what;
    long system_call;
  };

  explicit thread_history(const thread_reading& first) : last_{first} {}

  /// `is_late` if far more time than intended has passed since the last reading.
  void add(const thread_reading& next, bool is_late) {
    const counter what = state_until(next);
    if (!is_late || is_certain(what, next)) {
      slices_.push_back({{last_.time, next.time, what, next.blocked_in}});
    }
    const nanoseconds user = next.in_user_mode - last_.in_user_mode;
    const nanoseconds kernel = next.in_kernel - last_.in_kernel;
    if (user > 0 || kernel > 0) on_tick(kernel > user ? mode::kernel : mode::user);
    const nanoseconds reading = longest_time_for(last_.reads, next.reads);
    const nanoseconds writing = longest_time_for(last_.writes, next.writes);
    name_kernel_time(reading > writing ? SYS_read : SYS_write, std::max(reading, writing));
    if (what == counter::system_call) {
      if (std::exchange(last_call_, next.blocked_in) == next.blocked_in) {
        name_kernel_time(last_call_, never);
      }
      settle();
    } else if (mode_ == mode::user && user > 0) {
      last_call_ = thread_reading::runnable;
    }
    last_ = next;
  }

  /// Passes the stretches whose state is final to `take`, or all of them, with equal neighbours
  /// joined. Returns the time before which no more will begin.
  template <class Take>
  nanoseconds drain(bool all, Take take) {
    constexpr nanoseconds longest_doubt = second;
    std::size_t count = all ? slices_.size() : settled_;
    while (count < slices_.size() &&
           (!is_in_doubt(slices_[count]) || slices_[count].span.end < last_.time - longest_doubt)) {
      ++count;
    }
    for (std::size_t i = 0; i < count;) {
      stretch joined = named(slices_[i]);
      for (++i; i < count && continues(joined, named(slices_[i])); ++i) {
        joined.end = slices_[i].span.end;
      }
      take(joined);
    }
    slices_.erase(slices_.begin(), slices_.begin() + count);
    settled_ = 0;
    return slices_.empty() ? last_.time : slices_.front().span.start;
  }

  [[nodiscard]] const thread_reading& last() const { return last_; }

 private:
  enum class mode : std::uint8_t { unknown, user, kernel };

  /// While computing, `span.system_call` is the call that it was in if `ran_in` is the kernel.
  struct slice {
    stretch span;
    mode ran_in = mode::unknown;
  };

  /// A runnable thread's slices are dealt out between computing and waiting in the ratio of those
  /// times. Whether it is on a CPU just now says little: we may have displaced it ourselves.
  counter state_until(const thread_reading& next) {
    if (next.blocked_in != thread_reading::runnable) return counter::system_call;
    const nanoseconds ran = next.on_cpu - last_.on_cpu;
    nanoseconds waited = std::max<nanoseconds>(next.time - last_.time - ran, 0);
    // If it got a CPU anew, it may have been blocked for a part of that time.
    if (ran > 0 && next.time_slices != last_.time_slices) {
      waited = std::min(waited, next.queued - last_.queued);
    }
    waiting_share_ += ran > 0 ? static_cast<double>(waited) / static_cast<double>(waited + ran) : 1;
    if (waiting_share_ < 0.5) return counter::computing;
    waiting_share_ -= 1;
    return counter::waiting_for_cpu;
  }

  [[nodiscard]] bool is_certain(counter what, const thread_reading& next) const {
    const nanoseconds ran = next.on_cpu - last_.on_cpu;
    if (what == counter::computing) return ran > (next.time - last_.time) / 10 * 9;
    return ran == 0 && next.blocked_in == last_.blocked_in;
  }

  /// Each slice takes the mode of the nearest tick.
  void on_tick(mode found) {
    std::size_t first = slices_.size();
    while (first > settled_ && slices_[first - 1].ran_in == mode::unknown) --first;
    const std::size_t middle = first + (slices_.size() - first) / 2;
    for (std::size_t i = first; i < slices_.size(); ++i) {
      slices_[i].ran_in = i < middle ? mode_ : found;
    }
    mode_ = found;
    if (found == mode::user) settled_ = slices_.size();
  }

  void settle() {
    for (; settled_ < slices_.size(); ++settled_) {
      if (slices_[settled_].ran_in == mode::unknown) slices_[settled_].ran_in = mode_;
    }
  }

  /// Keeps one small read from taking the blame for other time in the kernel, such as page faults.
  static nanoseconds longest_time_for(thread_reading::transfers before,
                                      thread_reading::transfers after) {
    constexpr nanoseconds per_call = 2 * microsecond, per_byte = 10;
    return (after.calls - before.calls) * per_call + (after.bytes - before.bytes) * per_byte;
  }

  void name_kernel_time(long call, nanoseconds at_most) {
    for (std::size_t i = slices_.size(); i > settled_; --i) {
      stretch& span = slices_[i - 1].span;
      if (span.what != counter::computing) continue;
      const nanoseconds length = span.end - span.start;
      if (span.system_call != thread_reading::runnable || at_most < length / 2) return;
      span.system_call = call;
      at_most -= length;
    }
  }

  static bool is_in_doubt(const slice& each) {
    return each.span.what == counter::computing && each.ran_in != mode::user &&
           (each.ran_in == mode::unknown || each.span.system_call == thread_reading::runnable);
  }

  static stretch named(const slice& each) {
    stretch span = each.span;
    if (span.what != counter::computing) return span;
    if (each.ran_in != mode::kernel) span.system_call = thread_reading::runnable;
    if (span.system_call != thread_reading::runnable) span.what = counter::system_call;
    return span;
  }

  static bool continues(const stretch& a, const stretch& b) {
    return a.end == b.start && a.what == b.what && a.system_call == b.system_call;
  }

  thread_reading last_;
  vector<slice> slices_;
  std::size_t settled_ = 0;  ///< the slices before this one will not change
  mode mode_ = mode::user;   ///< of the last tick
  long last_call_ = thread_reading::runnable;
  double waiting_share_ = 0;
};

BUSYTIME_END_DETAIL
