// Finds the launches that recur at even distances. Each may mark a layer, a step or an epoch.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../../base/containers.hpp"
#include "../../../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

struct logged_launch {
  static constexpr std::uint8_t transfer = 1, reads_back = 2, graph = 4, after_pause = 8;

  /// Kernels go by name alone, because their grids change with the sizes of the inputs.
  std::uint32_t symbol, previous_symbol;
  std::uint32_t operations;
  std::uint16_t thread;
  std::uint8_t flags;
  nanoseconds weight;  ///< its time, of which a transfer's counts for little
};

/// A part of a program that repeats, known by one launch in it. Nothing else in it has to stay the
/// same, which is what lets real steps differ.
struct repeating_unit {
  std::uint32_t symbol = none;
  std::uint32_t previous_symbol = none;  ///< `none` for any
  std::uint32_t length = 0;              ///< in launches; 0 if there is no unit
  std::uint32_t lead = 0;                ///< the launches before the marker

  [[nodiscard]] bool is_marker(const logged_launch& launch) const {
    return launch.symbol == symbol &&
           (previous_symbol == none || launch.previous_symbol == previous_symbol);
  }

  /// With room for logging or a check.
  [[nodiscard]] std::uint32_t longest() const { return length + std::max(length / 2, 8U); }

  /// How many of the launches from one beginning to the next are a repetition. The others are
  /// something else, such as an evaluation after an epoch.
  [[nodiscard]] std::uint32_t part_of(std::uint32_t launches) const {
    return 3 * launches < 2 * length ? 0 : launches <= longest() ? launches : length;
  }
};

struct marker : repeating_unit {
  std::uint32_t first = 0, last = 0, occurrences = 0;
  std::uint32_t typical = 0;  ///< the occurrence that begins a typical repetition
  std::uint32_t repetitions = 0;
  double of_time = 0, of_operations = 0;  ///< the repetitions' shares of the whole log
  double cover = 0;                       ///< their share of the operations from first to last
  /// Shares of the repetitions.
  double like_previous = 0, with_transfer = 0, with_threads = 0, with_graph = 0;
};

class marker_survey {
 public:
  explicit marker_survey(const vector<logged_launch>& launches) : launches_{launches} {
    sums_.reserve(launches.size() + 1);
    sums next;
    sums_.push_back(next);
    for (std::size_t i = 0; i < launches.size(); ++i) {
      const logged_launch& each = launches[i];
      const std::uint64_t mixed = (each.symbol + std::uint64_t{1}) * golden_ratio;
      next.content += (mixed ^ mixed >> 29U) * golden_ratio;
      next.weight += each.weight;
      next.operations += each.operations;
      next.transfers += (each.flags & logged_launch::transfer) != 0 ? 1U : 0U;
      next.graphs += (each.flags & logged_launch::graph) != 0 ? 1U : 0U;
      next.thread_changes += i > 0 && each.thread != launches[i - 1].thread ? 1U : 0U;
      sums_.push_back(next);
    }
    survey(false);
    survey(true);
  }

  /// A hash of some launches that does not depend on their order, which streams can mix up.
  [[nodiscard]] std::uint64_t content(std::uint32_t from, std::uint32_t count) const {
    return sums_[std::min(from + count, size32(launches_))].content - sums_[from].content;
  }

  vector<marker> markers;  ///< single launches first, and then pairs

 private:
  /// Of all launches before one.
  struct sums {
    std::uint64_t content = 0;
    nanoseconds weight = 0;
    std::uint32_t operations = 0, transfers = 0, graphs = 0, thread_changes = 0;
  };

  static bool is_near(std::uint32_t length, std::uint32_t usual) {
    return length + usual / 8 >= usual && length <= usual + usual / 8;
  }

  void survey(bool pairs) {
    const auto key_of = [&](std::uint32_t at) {
      return pair_key(launches_[at].symbol, pairs ? launches_[at].previous_symbol : none);
    };
    index_map first;
    vector<std::uint32_t> next(launches_.size()), places;
    for (std::uint32_t at = size32(launches_); at-- > 0;) next[at] = first.set(key_of(at), at);
    for (std::uint32_t at = 0; at < launches_.size(); ++at) {
      if (next[at] == at) continue;
      places.clear();
      for (std::uint32_t i = at; i != none; i = std::exchange(next[i], i)) places.push_back(i);
      marker found;
      found.symbol = high_half(key_of(at));
      found.previous_symbol = low_half(key_of(at));
      if (places.size() < 3 || !is_even(places, found)) continue;
      measure(places, found);
      markers.push_back(found);
    }
  }

  bool is_even(const vector<std::uint32_t>& places, marker& found) const {
    std::uint32_t usual = 0, votes = 0;
    for (std::size_t i = 1; i < places.size(); ++i) {
      if (votes == 0) usual = places[i] - places[i - 1];
      is_near(places[i] - places[i - 1], usual) ? ++votes : --votes;
    }
    std::size_t even = 0, alike = 0;
    std::uint64_t previous = 0;
    for (std::size_t i = 1; i < places.size(); ++i) {
      const std::uint32_t length = places[i] - places[i - 1];
      if (!is_near(length, usual)) continue;
      const std::uint64_t own = content(places[i - 1], length);
      const bool is_alike = std::exchange(previous, own) == own;
      ++even;
      // One from the middle of the log is clear of the warm-up.
      if (alike == 0 || (is_alike && 2 * i <= places.size())) {
        found.typical = places[i - 1];
        found.length = length;
      }
      alike += is_alike ? 1U : 0U;
    }
    if (even < 2 || 5 * even < 3 * (places.size() - 1)) return false;
    found.like_previous = static_cast<double>(alike) / static_cast<double>(even - 1);
    // Chance can repeat a few launches, but not many, and not many long distances either.
    return (found.like_previous > 0.3 && alike * found.length >= 6) ||
           (found.length >= 16 && even >= 8);
  }

  void measure(const vector<std::uint32_t>& places, marker& found) const {
    found.first = places.front();
    found.last = places.back();
    found.occurrences = size32(places);
    double operations = 0, time = 0;
    std::uint32_t end = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      // The last one may lack the launches before its marker.
      const bool is_last = i + 1 == places.size();
      const std::uint32_t length = is_last ? std::min(found.length, size32(launches_) - places[i])
                                           : found.part_of(places[i + 1] - places[i]);
      if (length == 0) continue;
      end = places[i] + length;
      const sums &from = sums_[places[i]], &to = sums_[end];
      ++found.repetitions;
      operations += to.operations - from.operations;
      time += static_cast<double>(to.weight - from.weight);
      found.with_transfer += to.transfers > from.transfers ? 1 : 0;
      found.with_graph += to.graphs > from.graphs ? 1 : 0;
      found.with_threads += to.thread_changes > from.thread_changes ? 1 : 0;
    }
    for (double* share : {&found.with_transfer, &found.with_graph, &found.with_threads})
      *share /= found.repetitions;
    found.cover = operations / (sums_[end].operations - sums_[found.first].operations);
    found.of_operations = operations / sums_.back().operations;
    found.of_time = time / static_cast<double>(std::max<nanoseconds>(sums_.back().weight, 1));
  }

  const vector<logged_launch>& launches_;
  vector<sums> sums_;
};

BUSYTIME_END_DETAIL
