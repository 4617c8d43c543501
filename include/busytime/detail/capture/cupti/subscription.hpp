// What CUPTI is asked to report: callbacks, activity records and unified-memory counters.
#pragma once

#include <array>
#include <string>

#include "../../base/containers/vector.hpp"
#include "../../os/thread.hpp"
#include "../diagnostics.hpp"
#include "callbacks/call_table.hpp"
#include "guest_link.hpp"

BUSYTIME_BEGIN_DETAIL

/// Only the callbacks of the calls that submit work and the records of kernels are needed. Any
/// other refusal costs that detail.
///
/// Nothing may be switched off with work in flight. Disabling a kind of record then ends CUPTI's
/// recording for good and stalls launches for seconds, and disabling a launch's callback loses
/// records and their correlation ids (13.0) or crashes (12.9).
class subscription {
 public:
  subscription(const cupti_api& api, call_table& calls, diagnostics& log)
      : api_{api}, calls_{calls}, log_{log} {}

  /// Subscribes with the callbacks on. Returns why that failed, or nothing.
  std::string open(cupti::callback callback, void* argument, definitions& defined,
                   timed_calls timed) {
    callback_ = callback;
    argument_ = argument;
    if (std::string refusal = subscribe(); !refusal.empty()) return refusal;
    std::string why = use_safe_memory();
    if (why.empty()) {
      const cupti::result named = calls_.learn(api_, defined, timed);
      why = named == cupti::success ? enable_api_callbacks()
                                    : api_.describe("cuptiGetCallbackName", named);
    }
    why.empty() ? enable_other_callbacks() : guests.end_subscription(api_);
    return why;
  }

  /// After cuptiFinalize.
  std::string reopen() {
    std::string why = subscribe();
    if (why.empty()) why = enable_api_callbacks();
    if (why.empty()) enable_other_callbacks();
    return why;
  }

  /// Whether the callbacks report every capture, and the end of every stream and context.
  [[nodiscard]] bool sees_lifetimes() const { return sees_lifetimes_; }

  /// Returns whether each thread now gets buffers of its own. Precedes `enable_records`.
  [[nodiscard]] bool use_buffers_per_thread() const {
    return !api_.release->has(cupti::shared_buffers) &&
           api_.switch_on(cupti::per_thread_buffers) == cupti::success;
  }

  /// With kernels alone, graphs that hold copies or memsets leak CUPTI's device buffers and lose
  /// records, so a graph launch counts as unrecorded too if one of those kinds is refused.
  [[nodiscard]] cupti::result enable_records() {
    if (const cupti::result outcome = api_.enable(cupti::kernel); outcome != cupti::success) {
      return outcome;
    }
    for (const optional_kind& each : optional_kinds) {
      if (each.kind == cupti::peer_copy && api_.release->has(cupti::no_peer_copies)) continue;
      const cupti::result outcome = api_.enable(each.kind);
      if (outcome == cupti::success) continue;
      log_.warn(
          concat({each.what, " are not timed: ", api_.describe("cuptiActivityEnable", outcome)}));
      calls_.mark_unrecorded(each.calls);
      if (each.kind != cupti::peer_copy) calls_.mark_unrecorded("Graph");
    }
    return cupti::success;
  }

  /// Returns whether context switches are recorded from now on. MIG and vGPU refuse that.
  [[nodiscard]] bool enable_switches() const {
    return !api_.release->has(cupti::no_switches) &&
           api_.enable(cupti::context_switch) == cupti::success;
  }

  static void disable_records(const cupti_api& api) {
    api.disable(cupti::kernel);
    for (const optional_kind& each : optional_kinds) api.disable(each.kind);
  }

  /// Leaves CUPTI to another client without finalising it.
  static cupti::result close(const cupti_api& api) {
    disable_records(api);
    if (!api.release->has(cupti::no_switches)) api.disable(cupti::context_switch);
    return api.unsubscribe(guests.subscriber);
  }

  /// Returns why they can't be counted, or nothing.
  [[nodiscard]] std::string enable_unified_memory(const driver_api& driver) const {
    std::string why;
    vector<cupti::paging_config> counters;
    for (const cupti::paging_counter counter :
         {cupti::to_device, cupti::to_host, cupti::between_devices, cupti::cpu_fault,
          cupti::gpu_fault, cupti::thrashing}) {
      counters.push_back({cupti::all_devices, counter, 0, 1});
    }
    cupti::result outcome = cupti::success;
    if (driver.attribute(cu::concurrent_managed_access, 0) == 0) {
      why = "this device has no page faults (no concurrentManagedAccess)";
    } else if (api_.configure_paging == nullptr) {
      why = "this CUPTI has no counters";
    } else if ((outcome = api_.configure_paging(counters.data(), size32(counters))) !=
                   cupti::success ||
               (outcome = api_.enable(cupti::paging)) != cupti::success) {
      why = "this platform has no counters: " + api_.describe("switching them on", outcome);
    }
    return why;
  }

 private:
  struct optional_kind {
    cupti::activity kind;
    const char *calls, *what;
  };
  static constexpr std::array<optional_kind, 3> optional_kinds{
      {{cupti::copy, "Memcpy", "copies"},
       {cupti::peer_copy, "Peer", "peer copies"},
       {cupti::memory_set, "Memset", "memsets"}}};

  std::string subscribe() {
    const signals_blocked for_its_thread;
    std::array<char, 256> holder{};
    cupti::subscriber_parameters parameters{sizeof parameters, "busytime", holder.data(),
                                            holder.size() - 1};
    guests.before_subscription(callback_, argument_);
    const cupti::result outcome =
        api_.subscribe_by_name != nullptr
            ? api_.subscribe_by_name(&guests.subscriber, guest_link::on_callback, &guests,
                                     &parameters)
            : api_.subscribe(&guests.subscriber, guest_link::on_callback, &guests);
    guests.is_subscribed = outcome == cupti::success;
    if (outcome == cupti::another_subscriber) {
      return std::string{"CUPTI is held by "} +
             (holder[0] != '\0' ? holder.data() : "another client");
    }
    if (outcome != cupti::success) return api_.describe("cuptiSubscribe", outcome);
    return {};
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): most callbacks are optional
  cupti::result listen(cupti::domain domain, std::uint32_t id) const {
    return guests.switch_callback(api_, guest_link::ours, domain, id, true);
  }

  [[nodiscard]] std::string use_safe_memory() const {
    if (!api_.release->has(cupti::needs_pinned_memory)) return {};
    const cupti::result outcome = api_.switch_on(cupti::host_pinned_memory);
    return outcome == cupti::success ? ""
                                     : "this CUPTI is safe only with pinned memory, and " +
                                           api_.describe("cuptiActivitySetAttribute", outcome);
  }

  /// A CUPTI that is newer than the driver refuses the calls that the driver lacks, as invalid.
  std::string enable_api_callbacks() {
    std::string why = "CUPTI does not know cuLaunchKernel";
    for (std::uint32_t id = 1; id < call_table::size; ++id) {
      if (calls_.runtime[id].exists) listen(cupti::runtime_api, id);
      const call_role role = calls_.driver[id].role;
      if (role == call_role::quiet) continue;
      const cupti::result outcome = listen(cupti::driver_api, id);
      if (calls_.names[id] == "cuLaunchKernel") {
        why = outcome == cupti::success ? "" : api_.describe("cuptiEnableCallback", outcome);
      } else if (outcome != cupti::success && outcome != cupti::invalid_parameter) {
        // Its work would be missing from the figures, with no trace in the scope that made it.
        if (calls_.driver[id].flags != 0) return api_.describe("cuptiEnableCallback", outcome);
        warn_of_refusal(calls_.names[id], outcome);
        if (role >= call_role::initialize) sees_lifetimes_ = false;
      }
    }
    return why;
  }

  void enable_other_callbacks() {
    struct callback {
      cupti::domain domain;
      std::uint32_t id;
      const char* what;
    };
    constexpr cupti::domain resource = cupti::resource;
    for (const callback& each : std::initializer_list<callback>{
             {resource, cupti::cuda_initialized, "CUDA's start"},
             {resource, cupti::context_created, "new contexts"},
             {resource, cupti::context_destroyed, "destroyed contexts"},
             {resource, cupti::stream_created, "new streams"},
             {resource, cupti::stream_destroyed, "destroyed streams"},
             {resource, cupti::module_loaded, "loaded modules"},
             {resource, cupti::module_unloaded, "unloaded modules"},
             {resource, cupti::graph_created, "new graphs"},
             {resource, cupti::graph_destroyed, "destroyed graphs"},
             {resource, cupti::node_created, "new graph nodes"},
             {resource, cupti::node_destroyed, "destroyed graph nodes"},
             {resource, cupti::edge_created, "graph edges"},
             {resource, cupti::node_cloned, "cloned graph nodes"},
             {cupti::state, cupti::fatal_error, "its own fatal errors"}}) {
      const cupti::result outcome = listen(each.domain, each.id);
      if (outcome == cupti::success) continue;
      warn_of_refusal(each.what, outcome);
      if (each.domain == resource && each.id == cupti::context_destroyed) sees_lifetimes_ = false;
    }
  }

  void warn_of_refusal(std::string_view what, cupti::result outcome) {
    log_.warn(concat(
        {"CUPTI does not report ", what, ": ", api_.describe("cuptiEnableCallback", outcome)}));
  }

  const cupti_api& api_;
  call_table& calls_;
  diagnostics& log_;
  cupti::callback callback_ = nullptr;
  void* argument_ = nullptr;
  bool sees_lifetimes_ = true;
};

BUSYTIME_END_DETAIL
