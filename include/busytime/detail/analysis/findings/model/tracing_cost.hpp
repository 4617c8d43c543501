// What a traced thread spends for busytime's sake. tests/benchmarks/stakes.py checks these figures.
#pragma once

#include <algorithm>

#include "../../../base/framework_domains.hpp"
#include "../../attribute/idle.hpp"
#include "steps.hpp"

BUSYTIME_BEGIN_DETAIL

class tracing_cost {
 public:
  tracing_cost(const catalog& names, const run_record& run) : names_{names}, run_{run} {}

  /// About two fifths of a launch, and nearly all of a graph's. A launch far ahead of the device
  /// may have waited for room in the queue.
  [[nodiscard]] nanoseconds of_launch(const run_stretch::item& op, remedies copy) const {
    constexpr nanoseconds most = 15000, of_graph = 10000, queued = 3000, far_ahead = 100000;
    const nanoseconds length = op.returned - op.launched;
    const nanoseconds least =
        run_.api ? idle_explainer::launch_cost_with_api : idle_explainer::launch_cost;
    nanoseconds cost = copy == remedy::pinned ? least : std::clamp(length * 2 / 5, least, most);
    if (op.in_graph) cost = std::max(cost, length - std::clamp(length / 5, queued, of_graph));
    if (op.start - op.returned > far_ahead && copy != remedy::pinned)
      cost = std::max(cost, length - queued);
    return std::min(cost, length);
  }

  /// Of opening or closing a scope. PyTorch's hooks take nearly all of a module's.
  [[nodiscard]] nanoseconds of_change(std::uint32_t from, std::uint32_t to) const {
    if (from == to || !run_.python) return 0;
    const std::uint32_t site = names_.rows[names_.rows[to].parent == from ? to : from].site;
    return site != root_site && names_.sites[site].domain == pytorch_domain ? 4000 : 200;
  }

  /// Of a thread's own code between two launches or waits, which has these `changes` of scope. A
  /// framework makes several more CUDA calls there, and tracing slows each of them. A thread that
  /// waits for a host function also wakes later, in the time `since_work` ended.
  [[nodiscard]] nanoseconds of_code(nanoseconds length, nanoseconds changes,
                                    nanoseconds since_work) const {
    if (!run_.python) return 0;
    const nanoseconds brief = idle_explainer::brief_gap_for(true);
    const nanoseconds rest = length - std::min(changes, length / 2);
    const nanoseconds waking = rest > brief ? std::min({rest, since_work, 3 * brief}) / 3 : 0;
    return length - rest + std::max(waking, std::min(rest, brief) / 6);
  }

 private:
  const catalog& names_;
  const run_record& run_;
};

BUSYTIME_END_DETAIL
