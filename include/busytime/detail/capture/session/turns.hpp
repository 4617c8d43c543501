// Divides the time into traced and untraced turns, for `options::sample` or `options::budget`. It
// is given the time and the costs, and knows nothing else of the process.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "../../base/containers/keys.hpp"
#include "../../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// One thread at a time. Times count from the start, where a traced turn begins.
class turns {
 public:
  /// `budget` is a share of the time, or 0. With `finalizes`, each turn costs memory.
  turns(std::uint32_t sample, double budget, bool finalizes, std::uint64_t seed)
      : sample_{sample}, income_{0.7 * budget}, finalizes_{finalizes}, random_{seed} {
    credit_ = most_credit(0);
  }

  /// `cost` is what busytime has cost since the last call. Returns whether the turn has changed.
  bool advance(nanoseconds time, nanoseconds cost) {
    const nanoseconds passed = time - std::exchange(advanced_at_, time);
    if (income_ == 0) {
      if (sample_ == 1 || time < ends_at_) return false;
      change(time, 0);
      return true;
    }
    // A debt is paid off by longer rests, but not without end.
    const nanoseconds longest_rest = std::max(10 * period(time), 60 * second);
    credit_ =
        std::clamp(credit_ + earned_in(passed) - cost, -earned_in(longest_rest), most_credit(time));
    const bool is_due =
        is_traced_ ? credit_ < 0 : credit_ >= wanted_credit_ || time - changed_at_ > longest_rest;
    if (is_due) due_since_ = std::min(due_since_, time);
    const nanoseconds patience = time - scope_seen_at_ > longest_wait ? 0 : longest_wait;
    if (due_since_ > time - patience) return false;
    change(time, 0);
    return true;
  }

  /// Under a budget, turns change where calls begin, so that they hold unbroken calls. A scope may
  /// stay open for the whole run, so ever deeper ones will do. Returns whether the turn has
  /// changed.
  bool at_scope(nanoseconds time, std::uint32_t depth) {
    if (due_since_ == never) return false;
    if (depth > (is_traced_ ? depth_ : 0) + (time - due_since_) / wait_per_level) return false;
    change(time, depth);
    return true;
  }

  void see_scopes(nanoseconds time) { scope_seen_at_ = time; }

  /// Tracing has resumed, which may be well after the turn began.
  void on_resumed(nanoseconds time) {
    if (std::exchange(awaits_resume_, false)) ends_at_ = time + sample_length(time);
  }

  [[nodiscard]] bool is_traced() const { return is_traced_; }
  [[nodiscard]] bool awaits_scope() const { return due_since_ != never; }
  [[nodiscard]] std::uint64_t traced_so_far() const { return traced_; }
  [[nodiscard]] nanoseconds next_change() const {
    return income_ == 0 && sample_ > 1 ? ends_at_ : never;
  }

  /// What a budget may be ahead by.
  [[nodiscard]] nanoseconds most_credit(nanoseconds time) const {
    return income_ > 0 ? earned_in(period(time)) * 3 / 2 : 0;
  }

 private:
  static constexpr nanoseconds wait_per_level = 600 * millisecond, longest_wait = 3 * second;

  /// CUPTI loses up to 170 KB each time that it is finalised. With these periods, that is under 300
  /// times on the first day and 150 on each later one.
  static nanoseconds least_period(nanoseconds time) { return std::min(time / 20, 600 * second); }

  /// The mean rest under a budget. It must earn more than attaching and finalising take.
  [[nodiscard]] nanoseconds period(nanoseconds time) const {
    return std::max({4 * second, least_period(time), scaled(60 * millisecond, 1 / income_)});
  }

  [[nodiscard]] nanoseconds sample_length(nanoseconds time) const {
    return std::max(100 * millisecond, finalizes_ ? least_period(time) / sample_ : 0);
  }

  [[nodiscard]] nanoseconds earned_in(nanoseconds time) const { return scaled(time, income_); }

  static nanoseconds scaled(nanoseconds time, double factor) {
    return static_cast<nanoseconds>(std::min(static_cast<double>(time) * factor, 1e17));
  }

  /// From half to one and a half times `mean`, so that no periodic load keeps step with the turns.
  nanoseconds around(nanoseconds mean) {
    random_ += golden_ratio;
    const std::uint64_t mixed = (random_ ^ random_ >> 31U) * golden_ratio;
    return scaled(mean, 0.5 + high_half((mixed ^ mixed >> 29U) * golden_ratio) * 0x1p-32);
  }

  void change(nanoseconds time, std::uint32_t depth) {
    is_traced_ = awaits_resume_ = !is_traced_;
    due_since_ = ends_at_ = never;
    depth_ = depth;
    changed_at_ = time;
    if (is_traced_) {
      ++traced_;
    } else if (income_ > 0) {
      wanted_credit_ = around(earned_in(period(time)));
    } else {
      ends_at_ = time + around(scaled(sample_length(time), sample_ - 1.0));
    }
  }

  const std::uint32_t sample_;
  const double income_;  ///< under the budget, as costs are estimates and come in lumps
  const bool finalizes_;
  std::uint64_t random_, traced_ = 1;
  bool is_traced_ = true, awaits_resume_ = false;
  std::uint32_t depth_ = 0;  ///< of the scope at which the turn began
  nanoseconds ends_at_ = sample_length(0), advanced_at_ = 0, changed_at_ = 0, due_since_ = never;
  nanoseconds credit_ = 0, wanted_credit_ = 0, scope_seen_at_ = -longest_wait - 1;
};

BUSYTIME_END_DETAIL
