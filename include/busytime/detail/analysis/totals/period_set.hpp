// The periods that are being added up: the current one, which a reset begins anew, and one for each
// `busytime::interval`, which a reset leaves alone.
#pragma once

#include "period_totals.hpp"
#include "sinks.hpp"

BUSYTIME_BEGIN_DETAIL

struct period_span {
  period_totals *first = nullptr, *last = nullptr;

  [[nodiscard]] period_totals* begin() const { return first; }
  [[nodiscard]] period_totals* end() const { return last; }
};

/// Opening or closing an interval invalidates references to periods.
class period_set final : public call_sink {
 public:
  explicit period_set(const run_record& run) {
    current().began = current().paused_at = run.start;
    current().keeps_timeline = current().steps.keeps_timeline = run.timeline;
    current().steps.is_wanted = true;
  }

  period_totals& current() { return periods_.front(); }
  [[nodiscard]] const period_totals& current() const { return periods_.front(); }
  period_span all() { return {periods_.begin(), periods_.end()}; }
  period_span intervals() { return {periods_.begin() + 1, periods_.end()}; }
  /// Those that count what was launched at `time`.
  period_span counting(nanoseconds time) { return time >= current().since ? all() : intervals(); }
  [[nodiscard]] bool has_intervals() const { return periods_.size() > 1; }

  void reset(nanoseconds time) {
    period_totals old = std::exchange(current(), {});
    current().keeps_timeline = current().steps.keeps_timeline = old.keeps_timeline;
    current().steps.is_wanted = old.steps.is_wanted;
    current().turns = std::move(old.turns);
    current().turns.reset();
    current().since = current().began = current().paused_at = time;
  }

  /// Returns an id below `limit::intervals`, or `none` if all are in use.
  std::uint32_t open_interval(nanoseconds now) {
    std::uint32_t id = 0;
    while (find_interval(id) != nullptr) ++id;
    if (id == limit::intervals) return none;
    period_totals& added = periods_.emplace_back();
    added.interval = id;
    added.began = added.paused_at = now;
    added.turns = current().turns;
    added.turns.begin_period();
    return id;
  }

  void close_interval(std::uint32_t id) {
    if (period_totals* found = find_interval(id)) periods_.erase(found);
  }

  period_totals* find_interval(std::uint32_t id) {
    for (period_totals& each : intervals()) {
      if (each.interval == id) return &each;
    }
    return nullptr;
  }

  void on_call(const scope_call_state& call, const scope_call_pool& calls) override {
    for (const period_totals& each : intervals()) each.prefetch(call.row);
    current().add(call, calls.totals(call), 0);
    if (!has_intervals() || call.in_intervals) return;
    const scope_call_state unbroken = calls.unbroken(call);
    for (period_totals& each : intervals()) each.add(unbroken, calls.totals(unbroken), 0);
  }

 private:
  vector<period_totals> periods_ = vector<period_totals>(1);
};

BUSYTIME_END_DETAIL
