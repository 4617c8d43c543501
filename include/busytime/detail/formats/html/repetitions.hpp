// The steps of a timeline, of which the page opens on a typical one: those that busytime has found,
// or else the calls of the program's main scope.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "../../../report/report.hpp"
#include "../../base/containers.hpp"
#include "../../base/sorting.hpp"
#include "../../base/unicode.hpp"
#include "../values/numbers.hpp"
#include "../values/scope_paths.hpp"
#include "../values/step_rows.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class repetitions {
 public:
  struct step {
    std::int64_t opened, closed;                      ///< on the host
    std::int64_t start = INT64_MAX, end = INT64_MIN;  ///< of its operations
  };

  BUSYTIME_COLD repetitions(const report& result, const timeline_window& timeline) {
    const scope_row* first = choose_scope(result);
    if (first == nullptr) return;
    scope = static_cast<std::uint32_t>(first - result.scopes.data());
    for (const host_range& range : timeline.ranges) {
      if (range.scope == scope) steps.push_back({nearest_ns(range.start), nearest_ns(range.end)});
    }
    sort_by_key(steps, [](const step& each) { return each.opened; });
    if (has_phases_ && !steps.empty()) {
      for (std::size_t i = 1; i < steps.size(); ++i) steps[i - 1].closed = steps[i].opened;
      steps.pop_back();
    }
    const bool takes_all = has_phases_ || is_step_view(first->path);
    for (const slice& part : timeline.slices) {
      if (part.kind == slice::type::wait || part.scope >= result.scopes.size()) continue;
      if (takes_all || within(result.scopes[part.scope].path, first->path)) add(part);
    }
    steps.erase_if([](const step& each) { return each.start > each.end; });
    if (steps.size() < 2) steps.clear();
    if (steps.empty()) return;
    vector<step> by_length = steps;
    sort_by_key(by_length, [](const step& each) { return each.end - each.start; });
    typical = by_length[by_length.size() / 2];
    // Its launches are in view too, unless the host ran far ahead.
    const std::int64_t length = typical.end - typical.start;
    if (typical.start - typical.opened <= length / 2) {
      typical.start = std::min(typical.start, typical.opened);
      typical.end = std::max(typical.end, std::min(typical.closed, typical.end + 4 * length));
    }
  }

  vector<step> steps;  ///< empty if nothing repeats
  step typical{0, 0};
  std::uint32_t scope = 0;
  std::string name;

 private:
  /// The outermost scope that repeats and is busiest. If others beside it are called as often, as
  /// "forward" and "backward" are, a step runs from the first of them to its next call.
  BUSYTIME_COLD const scope_row* choose_scope(const report& result) {
    name = step_name;
    if (const scope_row* found = result.find(step_name)) return found;
    const scope_row* main = nullptr;
    for (const scope_row& row : result.scopes) {
      if (row.path.empty() || row.calls - row.replayed_calls < 3 || row.operations == 0) continue;
      const bool is_inside = main != nullptr && within(row.path, main->path);
      if (main == nullptr || (!is_inside && row.busy > main->busy)) main = &row;
    }
    if (main == nullptr) return nullptr;
    const scope_row* first = nullptr;
    name.clear();
    for (const scope_row& row : result.scopes) {
      if (row.calls != main->calls || row.path.size() != main->path.size()) continue;
      if (!std::equal(row.path.begin(), row.path.end() - 1, main->path.begin())) continue;
      has_phases_ = first != nullptr;
      if (first == nullptr) first = &row;
      if (name.size() < 80) put_item(name, ", ", {fitted(row.path.back(), 80)});
    }
    return first;
  }

  BUSYTIME_COLD void add(const slice& part) {
    const std::int64_t launched = nearest_ns(part.launched);
    step* after = std::partition_point(steps.begin(), steps.end(),
                                       [&](const step& each) { return each.opened <= launched; });
    if (after == steps.begin() || launched > after[-1].closed) return;
    after[-1].start = std::min(after[-1].start, nearest_ns(part.start));
    after[-1].end = std::max(after[-1].end, nearest_ns(part.end));
  }

  bool has_phases_ = false;
};

}  // namespace output
BUSYTIME_END_DETAIL
