// Loads the driver and CUPTI, and has CUPTI set itself up while that does no harm.
#pragma once

#include <string>

#include "../../../../options.hpp"
#include "../../../os/thread.hpp"
#include "other_tools.hpp"
#include "search.hpp"
#include "shared_subscription.hpp"

BUSYTIME_BEGIN_DETAIL

/// Loading takes the loader's lock, so it is done before any lock of ours, by each thread that may
/// start the engine.
struct cuda_libraries {
  explicit cuda_libraries(const options& settings) : untraced{driver.load()} {
    if (!untraced.empty()) return;
    if (settings.mode == mode::events) {
      untraced = "CUPTI was not asked for (BUSYTIME=events)";
    } else if (const std::string tool = other_tool(); !tool.empty()) {
      untraced = "CUPTI is left to " + tool;
    } else {
      has_other_user = is_cupti_loaded();
      untraced = load_cupti(api, settings.cupti, driver.version);
    }
  }

  /// Whether CUPTI's first call would come too late for a release that needs pinned memory.
  [[nodiscard]] bool is_too_late(bool inside_cuinit) const {
    return api.release->has(cupti::needs_pinned_memory) && !inside_cuinit && driver.has_context();
  }

  /// Once it is settled that this CUPTI is the one. Whole graphs would be forced on the other
  /// subscribers, and counters can't be shared.
  void share_if_possible(const options& settings) {
    if (settings.graphs == graph_tracing::whole || settings.unified_memory || settings.counters) {
      return;
    }
    shared_subscription::use_if_allowed(api, driver.version);
  }

  /// CUPTI's first call waits for all running kernels, and fixes the kind of memory in the contexts
  /// that exist. This makes that call without keeping the subscription, which another client may
  /// still take. Returns whether CUPTI was free.
  [[nodiscard]] bool initialize_cupti() const {
    const signals_blocked for_its_thread;
    void* subscriber = nullptr;
    const cupti::callback ignore = [](void*, cupti::domain, cupti::u32, const void*) {};
    if (api.subscribe(&subscriber, ignore, nullptr) != cupti::success) return false;
    const bool safe = !api.release->has(cupti::needs_pinned_memory) ||
                      api.switch_on(cupti::host_pinned_memory) == cupti::success;
    api.unsubscribe(subscriber);
    return safe;
  }

  driver_api driver{};
  cupti_api api{};
  bool has_other_user = false;  ///< CUPTI was loaded already, maybe by one who will subscribe
  std::string untraced;         ///< why CUPTI can't be used; empty if it can
};

BUSYTIME_END_DETAIL
