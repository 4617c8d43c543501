// Tells whether all work of a process with one context has finished, also work without records.
#pragma once

#include <atomic>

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

  [[nodiscard]] bool is_possible() const {
    return is_only_context_ && driver_.record_context_event != nullptr &&
           driver_.synchronize_event != nullptr && driver_.active_devices().size() <= 1;
  }

  /// It would invalidate a stream capture, so none may be under way or begin meanwhile.
  bool is_idle() {
    cu::context current = nullptr;
    if (driver_.get_context(&current) != cu::success || current != context_) return false;
    if (event_ == nullptr && driver_.create_event(&event_, cu::untimed_event) != cu::success) {
      return is_only_context_ = false;
    }
    // Behind a persistent kernel, a single event is left waiting.
    if (driver_.query_event(event_) != cu::success) return false;
    if (driver_.record_context_event(current, event_) != cu::success) {
      return is_only_context_ = false;
    }
    for (const nanoseconds limit = now() + millisecond; now() < limit;) {
      if (driver_.query_event(event_) == cu::success) return true;
    }
    return driver_.query_event(event_) == cu::success;
  }

  /// After `is_idle`, a call that CUPTI reports and that has nothing to wait for.
  void synchronize() const { driver_.synchronize_event(event_); }

 private:
  const driver_api& driver_;
  std::atomic<cu::context> context_{nullptr};
  std::atomic<bool> is_only_context_{true};
  cu::event event_ = nullptr;
};

BUSYTIME_END_DETAIL
