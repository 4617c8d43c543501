// The totals of each `busytime::interval` since it was last read. A reset leaves them alone.
#pragma once

#include <algorithm>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "period_totals.hpp"
#include "report_totals.hpp"

BUSYTIME_BEGIN_DETAIL

struct interval_totals {
  std::uint32_t id = 0;
  std::uint64_t number = 1;
  report_totals overall;
  period_totals period;

  /// Returns the totals so far, and begins the next interval at `now`.
  interval_totals take(nanoseconds now) {
    interval_totals taken{id, number++, std::exchange(overall, {}), std::exchange(period, {})};
    period.begin(now);
    period.continue_losses(taken.period);
    overall.rows.reserve(taken.overall.rows.size());
    for (const device_totals& device : taken.overall.devices) {
      overall.devices.emplace_back().continue_after(device);
    }
    return taken;
  }
};

class interval_set {
 public:
  /// Returns an id below `limit::intervals`, or `none` if all are in use.
  std::uint32_t open(nanoseconds now) {
    std::uint32_t id = 0;
    while (find(id) != nullptr) ++id;
    if (id == limit::intervals) return none;
    interval_totals& added = alive_.emplace_back();
    added.id = id;
    added.period.begin(now);
    return id;
  }

  void close(std::uint32_t id) {
    if (const interval_totals* found = find(id)) alive_.erase(begin() + (found - alive_.data()));
  }

  interval_totals* find(std::uint32_t id) {
    const auto found =
        std::find_if(begin(), end(), [id](const interval_totals& each) { return each.id == id; });
    return found != end() ? &*found : nullptr;
  }

  [[nodiscard]] bool empty() const { return alive_.empty(); }
  interval_totals* begin() { return alive_.begin(); }
  interval_totals* end() { return alive_.end(); }

  /// Adds a finished call. `totals` must be its whole ones.
  void add(const scope_call_pool& calls, std::uint32_t index, const call_totals& totals) {
    const scope_call_state done = calls.whole_state(index);
    for (interval_totals& each : alive_) each.overall.add(done, totals, 0);
  }

 private:
  vector<interval_totals> alive_;
};

BUSYTIME_END_DETAIL
