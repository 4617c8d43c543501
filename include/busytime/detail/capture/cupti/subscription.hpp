// What CUPTI is asked to report: callbacks, activity records and unified-memory counters.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "call_watcher.hpp"
#include "cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

/// Nothing is switched off once tracing has begun. With work in flight, disabling a kind of record
/// ends CUPTI's recording for good and stalls launches for seconds, and disabling a launch's
/// callback loses records and their correlation ids (13.0) or crashes (12.9).
class subscription {
 public:
  subscription(const cupti_api& api, call_watcher& calls) : api_{api}, calls_{calls} {}

  /// Subscribes with the callbacks on. Returns why that failed, or nothing.
  std::string open(cupti::callback callback, void* argument, definitions& out, bool times_calls) {
    std::array<char, 256> holder{};
    cupti::subscriber_parameters parameters{sizeof parameters, "busytime", holder.data(),
                                            holder.size() - 1};
    const cupti::result outcome =
        api_.subscribe_by_name != nullptr
            ? api_.subscribe_by_name(&subscriber_, callback, argument, &parameters)
            : api_.subscribe(&subscriber_, callback, argument);
    if (outcome == cupti::another_subscriber) {
      return std::string{"CUPTI is held by "} +
             (holder[0] != '\0' ? holder.data() : "another client");
    }
    if (outcome != cupti::success) return api_.describe("cuptiSubscribe", outcome);
    std::string why = listen(out, times_calls);
    if (!why.empty()) api_.unsubscribe(subscriber_);
    return why;
  }

  /// Returns whether each thread now gets buffers of its own. Precedes `enable_records`.
  [[nodiscard]] bool give_threads_buffers() const {
    return api_.version >= cupti::safe_thread_buffers &&
           switch_on(cupti::per_thread_buffers) == cupti::success;
  }

  /// While CUPTI 12 has the GPU write its times to device memory, a few hundred thousand graph
  /// nodes can crash the process or make its own work fail. Pinned host memory is safe, but this
  /// only holds for contexts that are made afterwards.
  [[nodiscard]] cupti::result place_times() const {
    return needs_times_on_host() ? switch_on(cupti::times_on_host) : cupti::success;
  }

  /// Whether a context may exist that `place_times` would miss. Ask before `open`, which gives such
  /// a context its device memory. busytime-run starts the engine inside cuInit, which is in time.
  [[nodiscard]] bool is_too_late(const driver_api& driver) const {
    return needs_times_on_host() && environment("CUDA_INJECTION64_PATH").empty() &&
           driver.is_initialized();
  }

  /// With kernels alone, graphs that hold copies or memsets leak CUPTI's device buffers.
  [[nodiscard]] cupti::result enable_records() const {
    constexpr std::array kinds{cupti::copy, cupti::peer_copy, cupti::memory_set, cupti::kernel};
    for (const cupti::activity kind : kinds) {
      const cupti::result outcome = api_.enable(kind);
      if (outcome == cupti::success) continue;
      for (const cupti::activity enabled : kinds) api_.disable(enabled);
      return outcome;
    }
    return cupti::success;
  }

  /// Returns why they can't be counted, or nothing.
  [[nodiscard]] std::string count_paging(const driver_api& driver) const {
    std::string why;
    std::vector<cupti::paging_config> counters;
    for (const cupti::paging_counter counter :
         {cupti::to_device, cupti::to_host, cupti::between_devices, cupti::cpu_fault,
          cupti::gpu_fault, cupti::thrashing}) {
      counters.push_back({cupti::all_devices, counter, 0, 1});
    }
    cupti::result outcome = cupti::success;
    if (driver.attribute(cu::concurrent_managed_access, 0) == 0) {
      why = "this device has no page faults (no concurrentManagedAccess)";
    } else if ((outcome = api_.configure_paging(counters.data(), size32(counters))) !=
                   cupti::success ||
               (outcome = api_.enable(cupti::paging)) != cupti::success) {
      why = "this platform has no counters: " + api_.describe("switching them on", outcome);
    }
    return why;
  }

 private:
  [[nodiscard]] bool needs_times_on_host() const { return api_.version < cupti::safe_device_times; }

  [[nodiscard]] cupti::result switch_on(std::uint32_t attribute) const {
    std::uint8_t yes = 1;
    std::size_t size = sizeof yes;
    return api_.set_attribute(attribute, &size, &yes);
  }

  cupti::result enable_api_callbacks() {
    bool any = false;
    for (std::uint32_t id = 1; id < call_watcher::most_calls; ++id) {
      if (calls_.runtime_calls[id].exists)
        api_.enable_callback(1, subscriber_, cupti::runtime_api, id);
      if (calls_.driver_calls[id].role == call_role::quiet) continue;
      const cupti::result outcome = api_.enable_callback(1, subscriber_, cupti::driver_api, id);
      if (outcome != cupti::success) return outcome;
      any = true;
    }
    constexpr cupti::result unknown_error = 999;
    return any ? cupti::success : unknown_error;
  }

  std::string listen(definitions& out, bool times_calls) {
    cupti::result outcome = calls_.learn_calls(out, times_calls);
    if (outcome != cupti::success) return api_.describe("cuptiGetCallbackName", outcome);
    outcome = enable_api_callbacks();
    const auto enable = [&](cupti::domain domain, std::uint32_t id) {
      if (outcome == cupti::success) outcome = api_.enable_callback(1, subscriber_, domain, id);
    };
    for (const std::uint32_t id :
         {cupti::context_created, cupti::context_destroyed, cupti::cuda_initialized,
          cupti::module_loaded, cupti::graph_created, cupti::graph_destroyed, cupti::node_created,
          cupti::node_destroyed, cupti::edge_created, cupti::node_cloned}) {
      enable(cupti::resource, id);
    }
    enable(cupti::state, cupti::fatal_error);
    return outcome == cupti::success ? "" : api_.describe("cuptiEnableCallback", outcome);
  }

  const cupti_api& api_;
  call_watcher& calls_;
  void* subscriber_ = nullptr;
};

BUSYTIME_END_DETAIL
