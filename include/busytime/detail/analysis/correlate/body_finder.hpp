// The record of a node in a conditional body names its graph, but no launch. Replays of one graph
// run one after another, so the record belongs to the last replay that had begun. The records of
// the graph's other nodes show when each replay began.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "launches.hpp"

BUSYTIME_BEGIN_DETAIL

inline bool is_in_body(const operation_record& record) {
  return record.correlation == 0 && record.node != 0;
}

class body_finder {
 public:
  struct owner_guess {
    std::uint32_t launch;  ///< the likeliest replay, or `none`
    bool must_wait;        ///< a replay that could own the record has no known start yet
  };

  /// Call it after a batch's other records have been joined, and before `find`.
  void survey(const launch_table& launches) {
    for (replay_list* list : {&launched_, &begun_, &silent_, &awaited_}) list->clear();
    launches.for_each_index([&](std::uint32_t index, const launch& each) {
      if (each.graph_id == 0) return;
      const replay entry{each.graph_id, index, each.entered};
      launched_.push_back(entry);
      if (each.first_start != never)
        return begun_.push_back({entry.graph, index, each.first_start});
      silent_.push_back(entry);
      if (launches.may_get_records(each)) awaited_.push_back(entry);
    });
    for (replay_list* list : {&launched_, &begun_, &silent_, &awaited_}) {
      std::sort(list->begin(), list->end());
    }
  }

  [[nodiscard]] owner_guess find(const operation_record& record) const {
    const std::uint32_t graph = high_half(record.node);
    const auto latest = [&](const replay_list& list) {
      const index_range found = until(list, graph, record.start);
      return found.from != found.to ? list[found.to - 1].launch : none;
    };
    std::uint32_t owner = latest(begun_);
    if (owner == none) owner = latest(silent_);
    if (owner == none) {
      const index_range all = until(launched_, graph, never);
      if (all.from != all.to) owner = launched_[all.from].launch;
    }
    if (latest(awaited_) == none) return {owner, false};
    const index_range rivals = until(launched_, graph, record.start);
    return {owner, rivals.to - rivals.from > 1};
  }

 private:
  struct replay {
    std::uint32_t graph, launch;
    nanoseconds time;

    bool operator<(const replay& other) const {
      return graph != other.graph ? graph < other.graph : time < other.time;
    }
  };
  using replay_list = vector<replay>;

  struct index_range {
    std::size_t from, to;
  };

  /// Where the replays of `graph` up to `time` lie in `list`.
  static index_range until(const replay_list& list, std::uint32_t graph, nanoseconds time) {
    const auto after = [&](nanoseconds bound) {
      return static_cast<std::size_t>(
          std::upper_bound(list.begin(), list.end(), replay{graph, none, bound}) - list.begin());
    };
    return {after(-never), after(time)};
  }

  replay_list launched_;  ///< all replays, by the time of their launch
  replay_list begun_;     ///< those with a record of another node, by its start
  replay_list silent_;    ///< the rest, by their launch
  replay_list awaited_;   ///< those of the rest that may still get such a record
};

BUSYTIME_END_DETAIL
