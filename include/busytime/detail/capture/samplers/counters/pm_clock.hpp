// Brings the timestamps of PM samples to our clock.
#pragma once

#include "../../cupti/activity/cupti_clock.hpp"

BUSYTIME_BEGIN_DETAIL

class pm_clock {
 public:
  explicit pm_clock(nanoseconds /*interval*/) {}

  cupti::result compare(const cupti_api& api) {
    bool stepped = false;
    return cupti_.measure(api, stepped);
  }

  [[nodiscard]] nanoseconds time_of(std::uint64_t timestamp) const {
    return static_cast<nanoseconds>(timestamp) - cupti_.offset() - cupti_.drift();
  }

 private:
  cupti_clock cupti_;
};

BUSYTIME_END_DETAIL
