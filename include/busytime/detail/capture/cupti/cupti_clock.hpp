#pragma once

#include <algorithm>
#include <cstdlib>

#include "cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

/// CUPTI stamps records with the wall clock, which can be set; ours is monotonic. The offset is
/// changed only when it has clearly moved, as a change shifts later records against earlier ones.
class cupti_clock {
 public:
  /// Sets `stepped` if the wall clock has been set since the last time.
  cupti::result measure(const cupti_api& api, bool& stepped) {
    constexpr nanoseconds precise = 2 * microsecond;
    nanoseconds offset = 0, doubt = never;
    for (int attempt = 0; attempt < 8 && doubt > precise; ++attempt) {
      std::uint64_t theirs = 0;
      const nanoseconds before = now();
      const cupti::result outcome = api.get_timestamp(&theirs);
      const nanoseconds after = now();
      if (outcome != cupti::success) return outcome;
      if (after - before >= doubt) continue;
      doubt = after - before;
      offset = static_cast<nanoseconds>(theirs) - (before + after) / 2;
    }
    const nanoseconds moved = std::abs(offset - offset_);
    stepped = known_ && moved > millisecond + doubt;
    if (!known_ || moved > 2 * std::max(precise, doubt)) offset_ = offset;
    known_ = true;
    return cupti::success;
  }

  /// CUPTI's time less ours.
  [[nodiscard]] nanoseconds offset() const { return offset_; }

 private:
  nanoseconds offset_ = 0;
  bool known_ = false;
};

BUSYTIME_END_DETAIL
