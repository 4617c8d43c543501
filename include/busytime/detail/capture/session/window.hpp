// Whether the part of the run that BUSYTIME_WINDOW asks for is going on. Outside it, busytime is
// paused.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "../../base/mutex.hpp"
#include "../../options/window_setting.hpp"
#include "../../os/clock.hpp"
#include "../listener.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread.
class measuring_window {
 public:
  explicit measuring_window(const std::string& text)
      : setting{window_setting::parse(text).value_or(window_setting{})},
        due_{setting.opens_at == kind::after ? now() + setting.delay : never},
        openers_{setting.opens_at == kind::always ? 1 : 0},
        has_opened_{setting.opens_at == kind::always} {}

  /// Returns whether the event concerns this window.
  bool on_event(window_event event) {
    if (event == window_event::range_begin || event == window_event::range_end) {
      openers_ += event == window_event::range_begin ? 1 : -1;
      return true;
    }
    if (setting.opens_at != kind::profiler) return false;
    openers_ = event == window_event::profiler_start ? 1 : 0;
    return true;
  }

  /// Returns whether the window has opened now, because its time has come.
  bool on_time() { return time_to_opening() == 0 && openers_.exchange(1) == 0; }

  [[nodiscard]] nanoseconds time_to_opening() const {
    return due_ == never || is_open() ? never : std::max<nanoseconds>(due_ - now(), 0);
  }

  [[nodiscard]] bool is_open() const { return openers_ > 0; }

  /// True for the one caller that first finds it open.
  bool is_first_opening() { return is_open() && is_first(has_opened_); }

  /// Empty if it has opened.
  [[nodiscard]] std::string why_never_opened() const {
    if (has_opened_) return {};
    if (setting.opens_at == kind::range) {
      return concat({"no scope or NVTX range was named \"", setting.range, "\""});
    }
    return setting.opens_at == kind::profiler ? "no call of cudaProfilerStart was seen"
                                              : "the run was shorter than its delay";
  }

  const window_setting setting;

 private:
  using kind = window_setting::kind;

  const nanoseconds due_;
  std::atomic<int> openers_;
  std::atomic<bool> has_opened_;
};

BUSYTIME_END_DETAIL
