// What the launching threads do: computing, waiting for a CPU, or a system call.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "../../../base/containers.hpp"
#include "../sampler_base.hpp"
#include "system_calls.hpp"
#include "thread_history.hpp"

BUSYTIME_BEGIN_DETAIL

class host_sampler final : public sampler_base {
 public:
  /// That are awake. Each takes three file descriptors.
  static constexpr std::size_t most_threads = 32;

  explicit host_sampler(const sampler_services& services) : services_{services} {}

  nanoseconds sample(const sampling_round& round) override {
    const nanoseconds began = now();
    drop_threads(round.paused);
    if (!round.paused && !add_new_threads()) return never;
    const auto awake = static_cast<nanoseconds>(probes_);
    const auto asleep = static_cast<nanoseconds>(watched_.size() - probes_);
    const nanoseconds interval =
        std::max(millisecond, interval_per_probe * awake + interval_per_sleeper * asleep);
    for (const auto& each : watched_) read(*each, interval);
    if (round.hurry || round.paused || began - delivered_at_ >= 20 * millisecond) deliver(began);
    return round.paused ? 100 * millisecond : interval;
  }

 private:
  /// These keep the cost the same, however many threads there are.
  static constexpr nanoseconds interval_per_probe = 250 * microsecond;
  static constexpr nanoseconds interval_per_sleeper = 10 * microsecond;

  struct watched_thread {
    const thread_state& state;
    int id;
    owned<thread_probe> probe;  ///< null for a sleeper, of which only the clock is read
    thread_history history;
    nanoseconds ran_at;
    bool is_lost = false;  ///< it has ended, or the program has closed our descriptors
  };

  void read(watched_thread& thread, nanoseconds interval) {
    const thread_reading last = thread.history.last();
    thread_reading next = last;
    if (thread.probe) {
      thread.is_lost = !thread.probe->read(next);
      if (thread.is_lost) return;
    } else {
      next.time = checked_at_;
    }
    thread.history.add(next, next.time - last.time > 5 * interval);
    if (next.on_cpu != last.on_cpu || next.blocked_in == thread_reading::runnable) {
      thread.ran_at = next.time;
    }
    // An idle pool must neither lengthen the interval nor keep working threads out.
    constexpr nanoseconds long_sleep = 50 * millisecond;
    if (thread.probe && interval > millisecond && next.time - thread.ran_at > long_sleep) {
      thread.probe = {};
      --probes_;
    }
  }

  /// A sleeper that has woken is dropped too, and so added anew.
  void drop_threads(bool all) {
    checked_at_ = now();
    watched_.erase_if([&](const owned<watched_thread>& each) {
      const bool woke = !each->probe && cpu_time_of(each->id) != each->history.last().on_cpu;
      if (!all && !woke && !each->is_lost && each->state.sampled_id == each->id) return false;
      drain(*each, true);
      if (each->probe) --probes_;
      is_watched_[each->state.number] = false;
      return true;
    });
  }

  /// False if the sampler has given up.
  bool add_new_threads() {
    is_watched_.resize(services_.threads.count());
    for (std::uint32_t number = 0; number < is_watched_.size(); ++number) {
      const thread_state& state = *services_.threads.by_number(number);
      const int id = state.sampled_id;
      if (id == 0 || is_watched_[number]) continue;
      if (probes_ == most_threads) {
        if (std::exchange(has_warned_, true)) break;
        services_.queue.deliver(sampler::host, every_subject, 0,
                                "only " + std::to_string(most_threads) +
                                    " launching threads that are awake are sampled at once");
        break;
      }
      auto probe = make_owned<thread_probe>(id);
      if (thread_reading first; probe->read(first)) {
        watched_.push_back(make_owned<watched_thread>(
            watched_thread{state, id, std::move(probe), thread_history{first}, first.time}));
        is_watched_[number] = true;
        ++probes_;
      } else if (state.sampled_id == id) {
        give_up(probe->error());
        return false;
      }
    }
    return true;
  }

  nanoseconds drain(watched_thread& thread, bool all) {
    return thread.history.drain(all, [&](const thread_history::stretch& span) {
      const bool is_call = span.what == counter::system_call;
      records_.push_back({span.start, span.end, static_cast<std::uint64_t>(span.end - span.start),
                          thread.state.number,
                          is_call ? services_.defined.text(system_call_name(span.system_call)) : 0,
                          span.what});
    });
  }

  void deliver(nanoseconds time) {
    delivered_at_ = time;
    for (const auto& each : watched_) time = std::min(time, drain(*each, false));
    services_.queue.add(records_);
    services_.queue.deliver(sampler::host, every_subject, time);
  }

  void give_up(int error) {
    drop_threads(true);
    services_.queue.add(records_);
    const char* advice = error == ENOENT ? ": it needs /proc of a Linux kernel, which gVisor lacks"
                         : error == EACCES ? ": a process that changed its user must set "
                                             "PR_SET_DUMPABLE again"
                                           : "";
    services_.queue.give_up(
        sampler::host, every_subject,
        concat({"/proc/self/task/*/syscall can't be read (", std::strerror(error), ")", advice}));
  }

  const sampler_services& services_;
  vector<owned<watched_thread>> watched_;
  vector<sample_record> records_;
  vector<bool> is_watched_;  ///< by a thread's number
  std::size_t probes_ = 0;
  nanoseconds delivered_at_ = 0;
  nanoseconds checked_at_ = 0;  ///< the sleepers had not run by then
  bool has_warned_ = false;
};

BUSYTIME_END_DETAIL
