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

  /// The costs below are those of a host whose traced launch takes 5 us. All of them grow on a host
  /// that is slower, which shows in the `lengths` of launches that waited for nothing.
  void measure_pace(vector<std::uint64_t>& lengths) {
    constexpr std::size_t enough = 32;
    if (lengths.size() < enough) return;
    std::sort(lengths.begin(), lengths.end());
    launch_ = std::clamp(static_cast<nanoseconds>(lengths[lengths.size() / 2]), quick_launch,
                         8 * quick_launch);
  }

  /// Such a launch may have waited for room in the queue.
  static bool is_far_ahead(const run_stretch::item& op) {
    return op.start - op.returned > 100 * microsecond;
  }

  /// About two fifths of a launch, and nearly all of a graph's.
  [[nodiscard]] nanoseconds of_launch(const run_stretch::item& op, remedies copy) const {
    const nanoseconds most = paced(15000), of_graph = paced(10000), queued = paced(3000);
    const nanoseconds length = op.returned - op.launched;
    const nanoseconds least =
        paced(run_.api ? idle_explainer::launch_cost_with_api : idle_explainer::launch_cost);
    nanoseconds cost = copy == remedy::pinned ? least : std::clamp(length * 2 / 5, least, most);
    if (op.in_graph) cost = std::max(cost, length - std::clamp(length / 5, queued, of_graph));
    if (is_far_ahead(op) && copy != remedy::pinned) cost = std::max(cost, length - queued);
    return std::min(cost, length);
  }

  /// Of opening or closing a scope. PyTorch's hooks take nearly all of a module's.
  [[nodiscard]] nanoseconds of_change(std::uint32_t from, std::uint32_t to) const {
    if (from == to || !run_.python) return 0;
    const std::uint32_t site = names_.rows[names_.rows[to].parent == from ? to : from].site;
    return paced(site != root_site && names_.sites[site].domain == pytorch_domain ? 6000 : 200);
  }

  /// Of a thread's own code between two launches or waits, which has these `changes` of scope. A
  /// framework makes several more CUDA calls there, and tracing slows each of them. A thread that
  /// waits for a host function also wakes later, in the time `since_work` ended.
  [[nodiscard]] nanoseconds of_code(nanoseconds length, nanoseconds changes,
                                    nanoseconds since_work) const {
    if (!run_.python) return 0;
    const nanoseconds brief = paced(idle_explainer::brief_gap_for(true));
    const nanoseconds rest = length - std::min(changes, length / 2);
    const nanoseconds waking = rest > brief ? std::min({rest, since_work, 3 * brief}) / 3 : 0;
    return length - rest + std::max(waking, std::min(rest, brief) / 6);
  }

 private:
  static constexpr nanoseconds quick_launch = 5 * microsecond;

  [[nodiscard]] nanoseconds paced(nanoseconds time) const { return time * launch_ / quick_launch; }

  const catalog& names_;
  const run_record& run_;
  nanoseconds launch_ = quick_launch;
};

BUSYTIME_END_DETAIL
