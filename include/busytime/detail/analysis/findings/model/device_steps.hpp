// Turns operations into steps, linked to their launch, to the work that they were ordered behind,
// and to the last user of their copy engine or of the SMs.
#pragma once

#include <algorithm>

#include "steps.hpp"

BUSYTIME_BEGIN_DETAIL

class device_steps {
 public:
  /// `ops` are in order of their start.
  BUSYTIME_COLD device_steps(const vector<run_stretch::item>& ops, const vector<work_traits>& works,
                             step_list& into)
      : ops_{ops}, works_{works}, into_{into}, steps_(ops.size(), none) {
    vector<in_stream> streams;
    index_map users;
    for (std::uint32_t i = 0; i < ops.size(); ++i) {
      const run_stretch::item& op = ops[i];
      const work_traits& work = works[op.work];
      if (op.order >= streams.size()) streams.resize(op.order + 1U);
      in_stream& stream = streams[op.order];
      if (std::exchange(stream.launched, op.launched) != op.launched) stream.before = stream.last;
      const std::uint64_t resource = pair_key(work.device, work.uploads     ? 1
                                                           : work.downloads ? 2
                                                                            : 0);
      before_.push_back({stream.before.any, stream.before.fixed, users.get(resource)});
      if (work.uploads || work.downloads || 2 * share_of(i) > full_device) users.set(resource, i);
      stream.last.any = later(stream.last.any, i);
      if (work.remedy_for(op.size) != remedy::overlapped)
        stream.last.fixed = later(stream.last.fixed, i);
    }
  }

  /// Operations are added in order of their end. `launch` is the step that submitted it. The
  /// host's `lead` at the start of a piece is left out, as a faster device would have used it up.
  BUSYTIME_COLD std::uint32_t add(std::uint32_t index, std::uint32_t launch, nanoseconds submitted,
                                  nanoseconds lead) {
    const run_stretch::item& op = ops_[index];
    const work_traits& work = works_[op.work];
    const remedies own = work.remedy_for(op.size);
    const earlier& before = before_[index];
    // An upload that overlaps is made ahead of its turn, as soon as its copy engine is free.
    ahead_ = own == remedy::overlapped && work.uploads && before.user != none ? own : 0;
    first_link_ = binding_ = into_.links.size();
    into_.link({launch, ahead_, launch_latency});
    ready_ = submitted;
    wait_for(before.any, 0);
    if (before.fixed != before.any) wait_for(before.fixed, 0);
    wait_across(index, op.after, op.via);
    wait_across(index, op.also_after, op.also_via);
    wait_for_room(index);

    // What overlaps the work that it is behind takes only the time that it adds.
    nanoseconds begin = std::min(std::max(op.start, ready_), op.end);
    // The driver's staging of pageable memory is part of the copy.
    if (own == remedy::pinned) begin = std::min(begin, ready_ + launch_latency);
    model_link& binding = into_.links[binding_];
    binding.latency = std::max<nanoseconds>(begin - ready_, 0);
    if (binding_ == first_link_ && binding.latency > launch_latency)
      binding.latency = std::max(binding.latency - lead, launch_latency);
    if (op.in_graph) binding.latency -= std::min(binding.latency / 2, node_cost);
    model_step step{op.end - begin, op.row};
    step.queue = model_step::first_queue + op.thread;
    step.work = op.work;
    if (own == remedy::pinned) {
      step.removed_by = own;
      step.least =
          std::min(step.length / 2, static_cast<nanoseconds>(op.size / pinned_rate) + 2000);
    }
    if (work.downloads) step.freed_by = own & remedy::overlapped;
    return steps_[index] = into_.add(step);
  }

 private:
  /// Usual times from a launch, and from the end of other work, to the start of an operation.
  static constexpr nanoseconds launch_latency = 3000, hand_over = 1000;
  static constexpr nanoseconds node_cost = 300;     ///< of tracing, on the device
  static constexpr std::uint64_t pinned_rate = 25;  ///< bytes per nanosecond, as with PCIe 4

  struct latest {
    std::uint32_t any = none, fixed = none;  ///< the latter is no copy that could overlap
  };
  struct in_stream {
    nanoseconds launched = -never;
    latest last, before;
  };
  struct earlier {
    std::uint32_t any, fixed;
    std::uint32_t user;  ///< of its copy engine, or of most of the SMs
  };

  [[nodiscard]] std::uint32_t later(std::uint32_t a, std::uint32_t b) const {
    return a != none && ops_[a].end > ops_[b].end ? a : b;
  }
  [[nodiscard]] std::uint64_t share_of(std::uint32_t index) const {
    return works_[ops_[index].work].is_kernel ? ops_[index].size : 0;
  }

  void wait_for(std::uint32_t index, remedies cut_by) {
    if (index == none || steps_[index] == none) return;
    const nanoseconds head_start = binding_ == first_link_ ? launch_latency - hand_over : 0;
    if (ops_[index].end >= ready_ + head_start) {
      ready_ = ops_[index].end;
      binding_ = into_.links.size();
    }
    const auto cuts = static_cast<remedies>(cut_by | ahead_ | into_.steps[steps_[index]].freed_by);
    into_.link({steps_[index], cuts, hand_over});
  }

  /// Follows a link of the history to another stream, or to another node of a graph.
  void wait_across(std::uint32_t index, std::uint32_t distance, ordering via) {
    if (distance == 0 || distance > index || via == ordering::stream) return;
    const run_stretch::item &op = ops_[index], &other = ops_[index - distance];
    // Whether the history still has older work depends on how the records came.
    if (other.end < op.launched - clock_slack) return;
    // Copies rely on the default stream's ordering.
    const bool needless = via == ordering::default_stream && works_[op.work].is_kernel &&
                          works_[other.work].is_kernel;
    wait_for(index - distance, needless ? remedy::no_default_stream : 0);
  }

  /// The users of a resource keep their order.
  void wait_for_room(std::uint32_t index) {
    constexpr nanoseconds tolerance = 2000, long_wait = 10000;
    constexpr std::uint32_t most_neighbours = 16;
    const run_stretch::item& op = ops_[index];
    const work_traits& work = works_[op.work];
    const std::uint32_t user = before_[index].user;
    const bool copies = work.uploads || work.downloads;
    ahead_ = 0;
    if (user != none && (copies || share_of(user) + share_of(index) > full_device) &&
        (copies || ops_[user].end <= op.start + tolerance || op.start - ready_ > long_wait)) {
      if (copies || user != before_[index].any) wait_for(user, 0);
      if (copies && steps_[user] != none) into_.links.back().cut_by = 0;
    }
    if (op.start - ready_ <= long_wait) return;
    // It waited for something else, which is taken to be what ended just before it started.
    for (std::uint32_t i = index; i-- > index - std::min(index, most_neighbours);) {
      if (std::abs(op.start - ops_[i].end) <= long_wait) return wait_for(i, 0);
    }
  }

  const vector<run_stretch::item>& ops_;
  const vector<work_traits>& works_;
  step_list& into_;
  vector<std::uint32_t> steps_;  ///< by operation; `none` until it has been added
  vector<earlier> before_;

  // Of the operation that is being added.
  nanoseconds ready_ = 0;
  std::size_t first_link_ = 0, binding_ = 0;
  remedies ahead_ = 0;
};

BUSYTIME_END_DETAIL
