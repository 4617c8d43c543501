// What the launching threads do: computing, waiting for a CPU, or a system call.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "../sampled_source.hpp"
#include "system_calls.hpp"
#include "thread_history.hpp"

BUSYTIME_BEGIN_DETAIL

class host_source final : public sampled_source {
 public:
  /// Each takes three file descriptors.
  static constexpr std::size_t most_threads = 32;

  explicit host_source(const sampler_services& services) : services_{services} {}

  nanoseconds sample(const sampling_round& round) override {
    const nanoseconds began = now();
    drop_ended_threads(round.paused);
    if (!round.paused && !add_new_threads()) return never;
    const nanoseconds interval = interval_per_thread * std::max<nanoseconds>(size32(watched_), 4);
    for (const auto& each : watched_) {
      thread_reading next = each->history.last();
      each->is_lost = !each->probe->read(next);
      if (!each->is_lost)
        each->history.add(next, next.time - each->history.last().time > 5 * interval);
    }
    if (round.hurry || round.paused || began - delivered_at_ >= 20 * millisecond) deliver(began);
    return round.paused ? 100 * millisecond : interval;
  }

 private:
  /// Keeps the cost the same from four threads on.
  static constexpr nanoseconds interval_per_thread = 250 * microsecond;

  struct watched_thread {
    const thread_state& state;
    int id;
    std::unique_ptr<thread_probe> probe;
    thread_history history;
    bool is_lost = false;  ///< it has ended, or the program has closed our descriptors
  };

  void drop_ended_threads(bool all) {
    const auto drops = [&](const std::unique_ptr<watched_thread>& each) {
      if (!all && !each->is_lost && each->state.launcher_id == each->id) return false;
      drain(*each, true);
      return true;
    };
    watched_.erase(std::remove_if(watched_.begin(), watched_.end(), drops), watched_.end());
  }

  /// False if the source has given up.
  bool add_new_threads() {
    for (std::uint32_t number = 0; number < services_.threads.count(); ++number) {
      const thread_state& state = *services_.threads.by_number(number);
      const int id = state.launcher_id;
      const auto is_it = [&](const auto& each) { return &each->state == &state; };
      if (id == 0 || std::any_of(watched_.begin(), watched_.end(), is_it)) continue;
      if (watched_.size() == most_threads) {
        if (std::exchange(has_warned_, true)) break;
        services_.queue.deliver(
            sampler::host, every_subject, 0,
            "only " + std::to_string(most_threads) + " launching threads are sampled at once");
        break;
      }
      auto probe = std::make_unique<thread_probe>(id);
      if (thread_reading first; probe->read(first)) {
        watched_.push_back(std::make_unique<watched_thread>(
            watched_thread{state, id, std::move(probe), thread_history{first}}));
      } else if (state.launcher_id == id) {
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
    drop_ended_threads(true);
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
  std::vector<std::unique_ptr<watched_thread>> watched_;
  std::vector<sample_record> records_;
  nanoseconds delivered_at_ = 0;
  bool has_warned_ = false;
};

BUSYTIME_END_DETAIL
