// The samplers that were asked for. They begin with the first launch on a device, so that a
// process takes no counters from a device that it does not use.
#pragma once

#include <algorithm>
#include <string>

#include "../../../options.hpp"
#include "../../base/containers.hpp"
#include "counters/counter_sampler.hpp"
#include "energy_sampler.hpp"
#include "host/host_sampler.hpp"
#include "sampler_thread.hpp"

BUSYTIME_BEGIN_DETAIL

class sampler_set {
 public:
  sampler_set(capture_listener& listener, const driver_api& driver, const cupti_api& api,
              thread_registry& threads, definitions& defined, const session& trace)
      : services_{listener, driver, api, threads, defined, queue_}, trace_{trace} {}

  /// Precedes all else.
  void choose(const options& settings) {
    if (settings.counters) add<counter_sampler>(sampler::counters, settings.counters_interval_us);
    if (settings.energy) add<energy_sampler>(sampler::energy);
    if (settings.host) add<host_sampler>(sampler::host);
  }

  [[nodiscard]] bool any() const { return !threads_.empty(); }

  /// Precedes a thread's first launch in its current context. Returns whether it had to wait for a
  /// sampler's set-up. The wait has a limit, as the thread may hold a lock that the set-up needs.
  bool before_launch(thread_state& me) {
    constexpr nanoseconds patience = 3 * second;
    if (!any()) return false;
    me.sampled_id = me.linux_id.load();
    const own_calls ours{me};
    const device_set device = add_device(services_.driver.current_device());
    const auto is_starting = [&](const auto& each) { return each->is_starting(device); };
    bool waited = false;
    for (const nanoseconds limit = now() + patience;
         !out_of_patience_ && std::any_of(threads_.begin(), threads_.end(), is_starting);
         sleep_for(200 * microsecond)) {
      waited = true;
      if (now() > limit) out_of_patience_ = true;
    }
    return waited;
  }

  /// Work can also reach a device whose context was never current.
  void follow_work(const batch& input) {
    if (!any()) return;
    nanoseconds latest = work_until_;
    for (const operation_record& operation : input.operations)
      latest = std::max(latest, operation.end);
    work_until_ = std::min(latest, now());
    for (const device_record& device : input.devices) add_device(device.id);
    // The analysis keeps only so many operations for samples that have not come.
    unhurried_operations_ += input.operations.size();
    if (unhurried_operations_ < limit::operations_for_samples / 4) return;
    unhurried_operations_ = 0;
    hurry();
  }

  /// The end of the latest operation so far.
  [[nodiscard]] nanoseconds work_until() const { return work_until_; }

  /// Whether all samples up to `time` are ready for `move_into`.
  [[nodiscard]] bool have_passed(nanoseconds time) const { return queue_.has_passed(time); }

  /// Whether steps of the energy counter that had ended by `time` are still to come.
  [[nodiscard]] bool hold_energy_from_before(nanoseconds time) const {
    return !queue_.has_passed(time - energy_meter::step - 4 * energy_meter::poll, sampler::energy);
  }

  void move_into(batch& target) {
    if (any()) queue_.move_into(target);
  }

  void wake_from_rest() {
    for (const auto& each : threads_) each->wake_from_rest();
  }

  /// Someone waits for samples.
  void hurry() {
    for (const auto& each : threads_) each->hurry();
  }

  /// Without operations, there is nothing to share samples among.
  void follow_trace(const std::string& why_untraced, bool is_awaited) {
    for (const auto& each : threads_) {
      if (!why_untraced.empty()) each->end("sampling needs CUPTI's records: " + why_untraced);
    }
    if (is_awaited) hurry();
  }

  /// For the exit. Nothing is released: the driver does that. False if a thread is stuck.
  [[nodiscard]] bool stop() {
    bool stopped = true;
    for (const auto& each : threads_) each->end({});
    for (const auto& each : threads_) stopped = each->wait_for_round() && stopped;
    return stopped;
  }

  void after_fork() {
    for (const auto& each : threads_) each->after_fork();
  }

 private:
  template <class Sampler, class... Settings>
  void add(sampler kind, Settings... settings) {
    threads_.push_back(make_owned<sampler_thread>(
        kind, owned<sampler_base>{new Sampler{services_, settings...}}, services_, trace_));
  }

  device_set add_device(std::uint32_t device) {
    if (device >= most_sampled_devices) return 0;
    for (const auto& each : threads_) each->add_devices(device_set{1} << device);
    return device_set{1} << device;
  }

  sample_queue queue_;
  const sampler_services services_;
  const session& trace_;
  vector<owned<sampler_thread>> threads_;
  std::atomic<nanoseconds> work_until_{0};
  std::size_t unhurried_operations_ = 0;  ///< used by one `follow_work` at a time
  std::atomic<bool> out_of_patience_{false};
};

BUSYTIME_END_DETAIL
