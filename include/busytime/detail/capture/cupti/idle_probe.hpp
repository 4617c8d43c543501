// Tells whether all work of the process has finished, also work without records.
#pragma once

#include <algorithm>
#include <atomic>

#include "../../base/containers/vector.hpp"
#include "../../os/clock.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

class idle_probe {
 public:
  explicit idle_probe(const driver_api& driver) : driver_{driver} {}

  /// Any thread may call these two.
  void see_context(cu::context context) {
    cu::context known = nullptr;
    if (context == nullptr) return;
    if (!context_.compare_exchange_strong(known, context) && known != context) end_context();
  }
  void end_context() { is_only_context_ = false; }

  /// It needs driver 12.5.
  [[nodiscard]] bool exists() const { return driver_.record_context_event != nullptr; }

  /// Whether the process has had only one context, a primary one, so that `is_idle` can't miss any
  /// on whichever thread.
  [[nodiscard]] bool is_certain() const {
    return is_only_context_ && exists() && driver_.active_devices().size() == 1;
  }

  /// Looks at the primary contexts and the current one. It would invalidate a stream capture, so
  /// none may be under way or begin meanwhile.
  bool is_idle(nanoseconds patience = millisecond) {
    const nanoseconds limit = now() + patience;
    cu::context current = nullptr;
    if (driver_.get_context(&current) != cu::success) return false;
    for (const int device : driver_.active_devices()) {
      cu::context primary = nullptr;
      if (driver_.release_primary_context == nullptr ||
          driver_.retain_primary_context(&primary, device) != cu::success)
        return false;
      driver_.release_primary_context(device);
      const context_guard switched{driver_, current, primary};
      if (primary != current && !drains(primary, limit)) return false;
    }
    return current == nullptr || drains(current, limit);
  }

 private:
  struct context_event {
    unsigned long long context_id;
    cu::event event;
  };

  bool drains(cu::context context, nanoseconds limit) {
    context_event made{};
    if (driver_.get_context_id(context, &made.context_id) != cu::success) return false;
    auto own = std::find_if(events_.begin(), events_.end(), [&](const context_event& each) {
      return each.context_id == made.context_id;
    });
    if (own == events_.end()) {
      if (driver_.create_event(&made.event, cu::untimed_event) != cu::success)
        return is_only_context_ = false;
      own = events_.insert(own, made);
    }
    // Behind a persistent kernel, a single event is left waiting.
    if (driver_.query_event(own->event) != cu::success) return false;
    if (driver_.record_context_event(context, own->event) != cu::success)
      return is_only_context_ = false;
    const nanoseconds patient_from = now() + millisecond;
    while (driver_.query_event(own->event) == cu::not_ready && now() < limit) {
      if (now() > patient_from) sleep_for(50 * microsecond);
    }
    return driver_.query_event(own->event) == cu::success;
  }

  const driver_api& driver_;
  std::atomic<cu::context> context_{nullptr};
  std::atomic<bool> is_only_context_{true};
  vector<context_event> events_;
};

BUSYTIME_END_DETAIL
