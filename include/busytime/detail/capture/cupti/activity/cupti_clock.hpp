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
    const reading latest = read(api);
    if (latest.outcome != cupti::success) return latest.outcome;
    const bool first = measured_at_ == 0;
    const nanoseconds moved = latest.difference - offset_ - drift_;
    const nanoseconds interval = latest.time - std::exchange(measured_at_, latest.time);
    const nanoseconds unexplained = std::abs(moved) - millisecond - latest.doubt;
    const bool drifted_lately = latest.time - interval - drifted_at_ < 20 * millisecond;
    stepped = !first && unexplained > 0 &&
              (unexplained > interval / 8 || !(drifted_lately || is_drifting(api, latest)));
    if (first || stepped) {
      offset_ += moved;
    } else if (std::abs(moved) > 2 * std::max(precise, latest.doubt)) {
      drift_ += moved;
      if (std::abs(moved) > interval / 1000) drifted_at_ = latest.time;
    }
    return cupti::success;
  }

  /// CUPTI's time less the analysis's.
  [[nodiscard]] nanoseconds offset() const { return offset_; }
  /// The analysis's time less ours, as last measured.
  [[nodiscard]] nanoseconds drift() const { return drift_; }

 private:
  static constexpr nanoseconds precise = 2 * microsecond;

  struct reading {
    cupti::result outcome = cupti::success;
    nanoseconds time = 0, difference = 0, doubt = never;
  };

  static reading read(const cupti_api& api) {
    reading best;
    for (int attempt = 0; attempt < 8 && best.doubt > precise; ++attempt) {
      std::uint64_t theirs = 0;
      const nanoseconds before = now();
      const cupti::result outcome = api.get_timestamp(&theirs);
      const nanoseconds after = now();
      if (outcome != cupti::success) return {outcome};
      if (after - before >= best.doubt) continue;
      best = {outcome, after, static_cast<nanoseconds>(theirs) - (before + after) / 2,
              after - before};
    }
    return best;
  }

  /// After a step the clocks keep pace again, and in a drift they go on parting.
  static bool is_drifting(const cupti_api& api, const reading& from) {
    sleep_for(millisecond);
    const reading to = read(api);
    return to.outcome == cupti::success &&
           std::abs(to.difference - from.difference) > precise + from.doubt + to.doubt;
  }

  nanoseconds offset_ = 0, drift_ = 0, measured_at_ = 0, drifted_at_ = -never;
};

BUSYTIME_END_DETAIL
