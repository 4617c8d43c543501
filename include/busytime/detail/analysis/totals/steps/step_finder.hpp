// Chooses the step among the units that repeat. Layers in a step and steps in an epoch have the
// same shape, so it goes outwards from the smallest unit until one has the signs of a step.
#pragma once

#include "../../../base/sorting.hpp"
#include "markers.hpp"

BUSYTIME_BEGIN_DETAIL

class step_finder {
 public:
  static constexpr std::uint32_t fewest_steps = 4, most_layers = 128;

  explicit step_finder(const vector<logged_launch>& launches)
      : launches_{launches}, survey_{launches} {
    const marker* main = nullptr;
    for (const marker& each : survey_.markers) {
      const bool matters =
          each.of_time >= 1. / 3 || (each.of_operations >= 1. / 3 && each.of_time >= 0.05);
      if (matters && (main == nullptr || weight_of(each) > weight_of(*main))) main = &each;
    }
    if (main == nullptr) return;
    vector<const marker*> levels;
    for (const marker& each : survey_.markers) {
      const bool loads_weights = each.with_transfer >= most && each.length <= 2;
      if (each.last < main->first && each.of_time >= 0.2 && !loads_weights) {
        earlier_loop = std::min(earlier_loop, each.first);
      }
      const bool overlaps = each.last > main->first && each.first < main->last;
      if (overlaps && 2 * weight_of(each) >= weight_of(*main)) levels.push_back(&each);
    }
    // Innermost first. Within a level, a marker that occurs elsewhere too is the worse one.
    sort_by_key(levels, [](const marker* each) {
      return std::int64_t{each->occurrences} - 5 * std::int64_t{each->repetitions};
    });
    if (const marker* chosen = choose(levels)) {
      unit = *chosen;
      unit.lead = lead_of(*chosen, levels);
    }
  }

  repeating_unit unit;
  /// Where another loop begins, before the steps, that is too long to pass for their warm-up.
  std::uint32_t earlier_loop = none;

 private:
  static constexpr double most = 0.75;

  static double weight_of(const marker& of) { return 2 * of.of_time + of.of_operations; }

  /// No layer has an input or a result of its own, a backward pass, or usually so many launches.
  static bool is_like_a_step(const marker& of) {
    const bool has_signs = of.with_transfer >= most || of.with_graph >= most || of.length >= 192;
    return of.with_threads >= most || (of.cover >= most && has_signs);
  }

  [[nodiscard]] const marker* choose(const vector<const marker*>& levels) const {
    const marker* inner = levels.front();
    for (const marker* outer : levels) {
      if (5 * outer->repetitions > 3 * inner->repetitions) continue;
      const std::uint32_t repeats =
          (inner->repetitions + outer->repetitions / 2) / outer->repetitions;
      if (is_check(*inner, *outer, repeats)) return inner;
      // Such as the halves of a step, each of which has the marker.
      const bool is_part = repeats <= 4 && inner->like_previous < 0.25 &&
                           outer->like_previous >= most && inner->with_transfer < most;
      const bool may_be_layer = repeats <= most_layers && outer->repetitions >= fewest_steps;
      if (is_part || (!is_like_a_step(*inner) && (may_be_layer || inner->cover < most))) {
        inner = outer;
      }
    }
    const bool fills = inner->cover >= most || is_like_a_step(*inner);
    return fills && inner->repetitions >= fewest_steps ? inner : nullptr;
  }

  /// Whether `outer` only adds logging or a convergence check: it reads a result back, and `inner`
  /// goes on at once. Layers would first need their input.
  [[nodiscard]] bool is_check(const marker& inner, const marker& outer,
                              std::uint32_t repeats) const {
    if (repeats < 5 && inner.length < 16) return false;
    // Sampling a token ends with a read too, and takes many more launches.
    if (outer.length > repeats * inner.length + std::max(16U, inner.length / 2)) return false;
    if (inner.cover < 0.5 || inner.with_transfer >= most) return false;
    if (outer.with_threads >= most && inner.with_threads < most) return false;
    const std::uint64_t usual = survey_.content(inner.typical, inner.length);
    for (std::uint32_t at = outer.typical; at < outer.typical + outer.length; ++at) {
      if ((launches_[at].flags & logged_launch::reads_back) == 0) continue;
      if (survey_.content(at + 1, inner.length) == usual) return true;
    }
    return false;
  }

  /// A step begins with those of its launches that the program made first.
  [[nodiscard]] std::uint32_t lead_of(const marker& step,
                                      const vector<const marker*>& levels) const {
    const marker* earliest = &step;
    for (const marker* each : levels) {
      const bool is_per_step = 2 * each->occurrences <= 3 * step.occurrences &&
                               10 * each->repetitions >= 9 * step.repetitions;
      if (is_per_step && each->first < earliest->first) earliest = each;
    }
    const std::uint32_t end = step.typical + step.length;
    std::uint32_t at = end;
    while (at > step.typical && !earliest->is_marker(launches_[at])) --at;
    for (std::uint32_t first = earliest->first; first > 0 && at > step.typical + 1; --first, --at) {
      if (launches_[first - 1].symbol != launches_[at - 1].symbol) break;
    }
    return (end - at) % step.length;
  }

  const vector<logged_launch>& launches_;
  marker_survey survey_;
};

BUSYTIME_END_DETAIL
