// The GPU's hardware counters: by PM sampling, or else by NVML's GPM.
#pragma once

#include <string>

#include "../../../base/containers.hpp"
#include "gpm_session.hpp"
#include "pm_session.hpp"

BUSYTIME_BEGIN_DETAIL

class device_counters {
 public:
  device_counters(const sampler_services& services, std::uint32_t device, nanoseconds interval)
      : queue_{services.queue},
        device_{device},
        pm_{services, device, interval},
        gpm_{services, device} {
    queue_.deliver(sampler::counters, device_, now());
    if (!pm_.open()) fall_back();
  }

  void sample(bool paused) {
    if (method_ == method::pm) sample_pm(paused);
    if (method_ == method::gpm) sample_gpm(paused);
  }

  [[nodiscard]] bool is_behind() const { return method_ == method::pm && pm_.is_behind(); }
  [[nodiscard]] bool has_evaluated() const { return pm_.has_evaluated(); }

 private:
  enum class method : std::uint8_t { pm, gpm, neither };

  void sample_pm(bool paused) {
    if (pm_.read() && pm_.set_running(!paused)) {
      if (paused) queue_.deliver(sampler::counters, device_, now());
      return;
    }
    if (!pm_.has_overflowed()) return fall_back();
    pm_.disable();
    if (!pm_.enable()) return fall_back();
    queue_.deliver(sampler::counters, device_, now(),
                   "some samples were lost, as they were not read in time: raise "
                   "BUSYTIME_COUNTERS_INTERVAL_US");
  }

  void fall_back() {
    why_no_pm_ = pm_.why();
    pm_.disable();
    method_ = method::gpm;
    if (const std::string why = gpm_.open(); !why.empty()) return give_up(why);
    queue_.deliver(sampler::counters, device_, gpm_.delivered(),
                   "the counters come from NVML's GPM, in samples of 0.1 s: " + why_no_pm_);
  }

  void sample_gpm(bool paused) {
    if (const std::string why = gpm_.read(paused); !why.empty()) return give_up(why);
    if (paused) queue_.deliver(sampler::counters, device_, gpm_.delivered());
  }

  void give_up(const std::string& why_no_gpm) {
    method_ = method::neither;
    queue_.give_up(sampler::counters, device_,
                   concat({why_no_pm_, "; NVML's GPM can't stand in: ", why_no_gpm}));
  }

  sample_queue& queue_;
  std::uint32_t device_;
  method method_ = method::pm;
  pm_session pm_;
  gpm_session gpm_;
  std::string why_no_pm_;
};

class counter_sampler final : public sampler_base {
 public:
  static constexpr std::uint32_t default_interval_us = 1000;
  static constexpr std::uint32_t shortest_interval_us = 20, longest_interval_us = 10000;

  /// `interval_us` is 0 for the default.
  counter_sampler(const sampler_services& services, std::uint32_t interval_us)
      : services_{services}, interval_us_{interval_us != 0 ? interval_us : default_interval_us} {}

  nanoseconds sample(const sampling_round& round) override {
    if (interval_us_ < shortest_interval_us || interval_us_ > longest_interval_us) {
      services_.queue.give_up(sampler::counters, every_subject,
                              "BUSYTIME_COUNTERS_INTERVAL_US must be from " +
                                  std::to_string(shortest_interval_us) + " to " +
                                  std::to_string(longest_interval_us));
      return never;
    }
    for (const std::uint32_t device : round.new_devices) {
      devices_.push_back(
          make_owned<device_counters>(services_, device, interval_us_ * microsecond));
    }
    // Each reading has a cost of its own, but the GPU's buffer must not fill.
    nanoseconds rest = std::clamp<nanoseconds>(100 * interval_us_ * microsecond, 20 * millisecond,
                                               100 * millisecond);
    if (round.paused) rest = 100 * millisecond;
    for (const auto& device : devices_) {
      device->sample(round.paused);
      if (device->is_behind()) rest = 0;
      // CUPTI's libraries create static objects up to here, and we must stop before those end.
      if (device->has_evaluated() && !std::exchange(has_evaluated_, true)) {
        services_.listener.on_cuda_initialized(true);
      }
    }
    return rest;
  }

 private:
  const sampler_services& services_;
  const std::uint32_t interval_us_;
  vector<owned<device_counters>> devices_;
  bool has_evaluated_ = false;
};

BUSYTIME_END_DETAIL
