// Runs one sampler on a thread of its own, so that a slow or stuck one holds up no other.
#pragma once

#include <atomic>
#include <utility>

#include "../../base/containers.hpp"
#include "../../os/gate.hpp"
#include "../../os/thread.hpp"
#include "../session/session.hpp"
#include "sampler_base.hpp"

BUSYTIME_BEGIN_DETAIL

/// One bit per CUDA ordinal.
using device_set = std::uint64_t;
inline constexpr std::uint32_t most_sampled_devices = 64;

class sampler_thread {
 public:
  sampler_thread(sampler kind, owned<sampler_base> sampling, const sampler_services& services,
                 const session& trace)
      : kind_{kind}, sampler_{std::move(sampling)}, services_{services}, trace_{trace} {}

  /// Starts the thread if need be.
  void add_devices(device_set devices) {
    if ((wanted_.fetch_or(devices) & devices) == devices || ended_) return;
    if (!is_first(started_)) return wakeup_.notify();
    if (!start_thread(run, this)) end("no thread could be started to take the samples");
  }

  [[nodiscard]] bool is_starting(device_set devices) const {
    return !ended_ && (ready_ & devices) != devices;
  }

  void wake_from_rest() {
    if (may_rest_) wakeup_.notify();
  }

  /// May be called in a tight loop.
  void hurry() {
    hurry_ = true;
    if (now() - last_round_ > millisecond) wakeup_.notify();
  }

  /// For good, and without waiting. `why` is empty if no samples will be missed.
  void end(const std::string& why) {
    if (!is_first(ended_)) return;
    services_.queue.give_up(kind_, every_subject, why);
    wakeup_.notify();
  }

  /// After `end`: waits until the thread has left CUDA's libraries. False if it is stuck there.
  [[nodiscard]] bool wait_for_round() { return gate_.shut(); }

  /// The thread does not exist in a child.
  void after_fork() { gate_.after_fork(); }

 private:
  static void* run(void* self) {
    auto& owner = *static_cast<sampler_thread*>(self);
    if (thread_state* me = owner.services_.threads.current()) {
      const own_calls ours{*me};
      me->log.guarded([&] { owner.sample_until_end(); });
    }
    owner.end("an internal error stopped the sampling");
    return nullptr;
  }

  void sample_until_end() {
    for (device_set known = 0;;) {
      nanoseconds rest = 0;
      {
        const gate::pass allowed{gate_};
        if (!allowed || ended_) return;
        if (known == 0) relax_capture_mode();
        vector<std::uint32_t> added;
        const device_set wanted = wanted_;
        for (std::uint32_t device = 0; device < most_sampled_devices; ++device) {
          if (((wanted & ~known) >> device & 1U) != 0) added.push_back(device);
        }
        known = wanted;
        may_rest_ = true;  // before the question, so that no resumption is missed
        const bool paused = may_rest_ = trace_.is_at_rest();
        rest = sampler_->sample({added, paused, hurry_.exchange(false)});
      }
      if (rest == never) return end({});
      if (!sampler_->is_starting()) ready_ = known;
      last_round_ = now();
      if (wanted_ == known) wakeup_.wait(rest);
    }
  }

  /// For the life of the thread: by its end, the driver may be gone.
  void relax_capture_mode() const {
    int mode = cu::relaxed_capture;
    services_.driver.exchange_capture_mode(&mode);
  }

  const sampler kind_;
  const owned<sampler_base> sampler_;
  const sampler_services& services_;
  const session& trace_;
  wakeup wakeup_;
  gate gate_;
  std::atomic<device_set> wanted_{0}, ready_{0};
  std::atomic<nanoseconds> last_round_{0};
  std::atomic<bool> started_{false}, ended_{false}, hurry_{false}, may_rest_{false};
};

BUSYTIME_END_DETAIL
