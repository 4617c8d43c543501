// Infers the work of the untraced turns from that of the traced turns around each, with a margin.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "../totals/turn_totals.hpp"

BUSYTIME_BEGIN_DETAIL

struct inferred_work : work_sums {
  double margin = 0;  ///< of `busy`
  bool is_known = true, has_margin = true;

  /// The errors of two parts may well go the same way, so their margins add up.
  void add_part(const inferred_work& part, double times = 1) {
    add(part, times);
    margin += part.margin * times;
    has_margin &= part.has_margin;
  }
};

/// Work is taken to be in proportion to a measure, such as calls or time, which is known in every
/// turn. The first group of turns holds start-up, and so serves only if the others are too small.
class extrapolation {
 public:
  /// Of the groups, the first `settled` have all their work. Less of the measure than `least`
  /// can't be trusted alone.
  extrapolation(std::size_t settled, double least) : settled_{settled}, least_{least} {}

  void add_group(const turn_group& group, const work_sums& work, double traced, double untraced) {
    const double weight = group.weight();
    point& added = points_[size_++];
    added.work.add(work, weight);
    added.traced = traced * weight;
    added.untraced = untraced;
    added.turns = group.turns;
    untraced_ += untraced;
  }

  [[nodiscard]] inferred_work infer() const {
    inferred_work result;
    if (untraced_ <= 0) return result;
    result.is_known = result.has_margin = has_traced();
    if (!result.is_known) return result;
    const point later = pooled(1, settled_, none);
    const double enough = std::max(4 * least_, 1.5 * later.traced / std::max(later.turns, 1.0));
    result.add(total(enough, none));
    set_margin(result, enough);
    return result;
  }

  [[nodiscard]] bool has_traced() const { return pooled(0, size_, none).traced > 0; }

  /// The share of the busy time after start-up that is not in proportion to the measure.
  [[nodiscard]] double misfit() const {
    const point later = pooled(1, settled_, none);
    if (later.work.busy <= 0) return 0;
    if (later.traced <= 0) return 1;
    double sum = 0;
    for (std::size_t i = 1; i < settled_; ++i)
      sum += std::abs(points_[i].work.busy / later.work.busy - points_[i].traced / later.traced);
    return sum;
  }

 private:
  struct point {
    work_sums work;
    double traced = 0, untraced = 0, turns = 0;
  };

  [[nodiscard]] point pooled(std::size_t from, std::size_t to, std::size_t left_out) const {
    point sum;
    for (std::size_t i = from; i < to; ++i) {
      if (i == left_out) continue;
      sum.work.add(points_[i].work);
      sum.traced += points_[i].traced;
      sum.turns += points_[i].turns;
    }
    return sum;
  }

  /// The traced turns on both sides of a group's untraced ones, and more until they hold `enough`.
  [[nodiscard]] point around(std::size_t group, double enough, std::size_t left_out) const {
    std::size_t from = std::min(group, settled_ - 1);
    std::size_t to = group + (points_[group].turns > 1 && group > 0 ? 1 : 2);
    for (;; --from, ++to) {
      from = std::max<std::size_t>(from, 1);
      const point sum = pooled(from, std::min(to, settled_), left_out);
      if (sum.traced >= enough || (from == 1 && to >= settled_)) return sum;
    }
  }

  [[nodiscard]] work_sums total(double enough, std::size_t left_out) const {
    const bool has_later = pooled(1, settled_, left_out).traced >= least_;
    work_sums sum;
    for (std::size_t i = 0; i < size_; ++i) {
      if (points_[i].untraced <= 0) continue;
      const point model = has_later ? around(i, enough, left_out) : pooled(0, size_, left_out);
      sum.add(model.work, points_[i].untraced / model.traced);
    }
    return sum;
  }

  /// The jackknife: how far the result moves when each group in turn is left out.
  void set_margin(inferred_work& result, double enough) const {
    std::size_t later = 0, all = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (points_[i].traced <= 0) continue;
      ++all;
      if (i > 0 && i < settled_) ++later;
    }
    result.has_margin = all >= 2;
    if (!result.has_margin) return;
    double squares = 0, fourth_powers = 0, used = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (points_[i].traced <= 0) continue;
      const double moved = total(enough, i).busy - result.busy;
      squares += moved * moved;
      fourth_powers += moved * moved * moved * moved;
      if (std::abs(moved) > 0) used += points_[i].traced;
    }
    if (fourth_powers <= 0) return;
    const auto groups = static_cast<double>(std::max<std::size_t>(later, 2));
    // A variance that rests on few of the groups is itself uncertain.
    const double freedom = std::min(groups - 1, 1 + squares * squares / fourth_powers);
    // The untraced calls vary too, which matters where they are fewer than the traced ones.
    const double variance = squares * (groups - 1) / groups * (1 + used / untraced_);
    result.margin = students_t(freedom) * std::sqrt(variance);
  }

  /// For 95% on both sides, within 2%.
  static double students_t(double freedom) {
    const double squared = freedom * freedom;
    return 1.96 + 2.4 / freedom + 3 / squared + 5.3 / (squared * squared);
  }

  point points_[turn_totals::most_groups];
  std::size_t size_ = 0, settled_;
  double least_, untraced_ = 0;
};

BUSYTIME_END_DETAIL
