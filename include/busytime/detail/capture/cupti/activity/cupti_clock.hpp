// Compares CUPTI's clock with ours. It is the wall clock, which can be set, or under WSL2 one that
// runs at another rate.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "../../../os/clock.hpp"
#include "../library/cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

/// Records keep CUPTI's rate, so that durations are CUPTI's own. The host's times are brought to
/// that rate by `drift`.
class cupti_clock {
 public:
  /// Sets `stepped` if the wall clock has been set since the last time.
  cupti::result measure(const cupti_api& api, bool& stepped) {
    constexpr nanoseconds precise = 2 * microsecond;
    nanoseconds difference = 0, doubt = never, time = 0;
    for (int attempt = 0; attempt < 8 && doubt > precise; ++attempt) {
      std::uint64_t theirs = 0;
      const nanoseconds before = now();
      const cupti::result outcome = api.get_timestamp(&theirs);
      time = now();
      if (outcome != cupti::success) return outcome;
      if (time - before >= doubt) continue;
      doubt = time - before;
      difference = static_cast<nanoseconds>(theirs) - (before + time) / 2;
    }
    const bool first = measured_at_ == 0;
    const nanoseconds moved = difference - offset_ - drift_;
    const nanoseconds fastest_drift = (time - std::exchange(measured_at_, time)) / 8;
    stepped = !first && std::abs(moved) > millisecond + doubt + fastest_drift;
    if (first || stepped) {
      offset_ += moved;
    } else if (std::abs(moved) > 2 * std::max(precise, doubt)) {
      drift_ += moved;
    }
    return cupti::success;
  }

  /// CUPTI's time less the analysis's.
  [[nodiscard]] nanoseconds offset() const { return offset_; }
  /// The analysis's time less ours, as last measured.
  [[nodiscard]] nanoseconds drift() const { return drift_; }

 private:
  nanoseconds offset_ = 0, drift_ = 0, measured_at_ = 0;
};

BUSYTIME_END_DETAIL
