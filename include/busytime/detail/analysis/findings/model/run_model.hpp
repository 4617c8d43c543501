// Replays a stretch of the run with one thing changed, to tell what that would gain.
#pragma once

#include <algorithm>

#include "model_builder.hpp"
#include "model_names.hpp"

BUSYTIME_BEGIN_DETAIL

class run_model {
 public:
  /// Leaves out what was launched before `since`.
  BUSYTIME_COLD run_model(const run_stretch& recorded, const catalog& known, const run_record& run,
                          nanoseconds since)
      : is_whole{recorded.is_whole()}, names{known} {
    model_builder{known, run, input, list_}.build(recorded, since);
    for (const run_stretch::item& op : input.ops) {
      queues_ = std::max(queues_, op.thread + 1U);
      has_graphs |= op.in_graph;
      names.add(op.work);
    }
    ends_.resize(list_.steps.size());
    behind_.resize(list_.steps.size());
    length = replay({});
    for (std::uint32_t at = last_; at != none; at = behind_[at]) critical_path.push_back(at);
  }

  /// What `wanted` gains in the stretch, if `earlier` have been applied already.
  [[nodiscard]] BUSYTIME_COLD nanoseconds gain(model_change wanted, remedies earlier = 0) const {
    wanted.applied |= earlier;
    const nanoseconds before = earlier != 0 ? replay({earlier}) : length;
    return std::max<nanoseconds>(before - replay(wanted), 0);
  }

  /// How long the operations ran that `wanted` selects.
  [[nodiscard]] BUSYTIME_COLD nanoseconds time_of(const model_change& wanted) const {
    nanoseconds sum = 0;
    for (const run_stretch::item& op : input.ops) {
      if (wanted.selects(op.row, op.work)) sum += op.end - op.start;
    }
    return sum;
  }

  [[nodiscard]] const vector<model_step>& steps() const { return list_.steps; }

  bool is_whole, has_graphs = false;
  model_input input;
  model_names names;
  nanoseconds length = 0;               ///< of the stretch without busytime
  vector<std::uint32_t> critical_path;  ///< its steps, from the end

 private:
  /// Returns when the last operation ends.
  nanoseconds replay(const model_change& with) const {
    const remedies applied = with.applied;
    // In a graph or a fused kernel, one operation follows the other at once.
    const nanoseconds spared = (applied & remedy::fewer_launches) != 0 ? 3 * microsecond : 0;
    const bool scales = with.factor < 1;
    vector<std::uint32_t> queues(model_step::first_queue + queues_, none);
    nanoseconds* const ends = ends_.data();
    const model_link* link = list_.links.begin();
    last_ = none;
    std::uint32_t at = 0;
    for (const model_step& step : list_.steps) {
      nanoseconds begin = 0;
      std::uint32_t behind = none;
      for (const model_link* end = list_.links.begin() + step.links_end; link != end; ++link) {
        const nanoseconds ready = ends[link->from] + (link->latency > spared ? link->latency : 0);
        if ((link->cut_by & applied) != 0 || ready < begin) continue;
        begin = ready;
        behind = link->from;
      }
      const bool queues_up = step.queue != model_step::no_queue && (step.freed_by & applied) == 0;
      if (const std::uint32_t awaited = queues[step.queue];
          queues_up && step.work == none && awaited != none && ends[awaited] >= begin) {
        begin = ends[behind = awaited];
      }
      nanoseconds takes = (step.removed_by & applied) != 0 ? step.least : step.length;
      if (scales && takes > with.floor && with.selects(step.row, step.work)) {
        takes = with.floor +
                static_cast<nanoseconds>(static_cast<double>(takes - with.floor) * with.factor);
      }
      ends[at] = begin + takes;
      behind_[at] = behind;
      if (step.work != none) {
        keep_later(last_, at);
        if (queues_up) keep_later(queues[step.queue], at);
        if (queues_up) keep_later(queues[model_step::all_queues], at);
      }
      ++at;
    }
    return last_ != none ? ends[last_] : 0;
  }

  BUSYTIME_INLINE void keep_later(std::uint32_t& latest, std::uint32_t step) const {
    if (latest == none || ends_[step] >= ends_[latest]) latest = step;
  }

  step_list list_;
  std::uint32_t queues_ = 0;
  // Of the last replay.
  mutable vector<nanoseconds> ends_;
  mutable vector<std::uint32_t> behind_;  ///< the step that each waited for longest
  mutable std::uint32_t last_ = none;
};

BUSYTIME_END_DETAIL
