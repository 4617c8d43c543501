// The part of a device's idle time that one rule is about, and where it lies.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "../../base/sorting.hpp"
#include "../../base/unicode.hpp"
#include "../history/stall_name.hpp"
#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

struct idle_share {
  struct part {
    const idle_time* idle;
    const idle_detail* detail;
    double stake;
  };
  using test = bool (*)(const idle_time&);

  /// The entries that pass `wanted`, each with all that it lost at stake.
  BUSYTIME_COLD idle_share(const device_account& account, const account_detail& details,
                           test wanted)
      : busy{details.busy}, wanted_{wanted}, is_warm_{details.is_warm} {
    for (std::size_t i = 0; i < account.idle_by.size(); ++i) {
      if (!wanted(account.idle_by[i])) continue;
      nanoseconds lost = 0;
      for (const nanoseconds time : details.idle_by[i].lost.until(busy)) lost += time;
      parts.push_back({&account.idle_by[i], &details.idle_by[i], ms(lost)});
    }
  }

  /// Leaves out of the stakes what happened only once or twice.
  BUSYTIME_COLD void keep_recurring() {
    spread::parts sums{};
    for (const part& each : parts) {
      const spread::parts own = each.detail->lost.until(busy);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += own[i];
    }
    const nanoseconds most = spread::recurring_limit(sums, is_warm_);
    for (part& each : parts) {
      const spread::parts own = each.detail->lost.until(busy);
      each.stake = 0;
      for (std::size_t i = 0; i < sums.size(); ++i) {
        each.stake += sums[i] <= most ? ms(own[i]) : ms(own[i]) * ms(most) / ms(sums[i]);
      }
    }
  }

  /// Of the entries in `path` whose call holds `call`.
  [[nodiscard]] BUSYTIME_COLD double stake(std::string_view call = {},
                                           const scope_path& path = {}) const {
    double sum = 0;
    for (const part& each : parts) {
      if (contains(each.idle->call, call) && within(each.idle->path, path)) sum += each.stake;
    }
    return sum;
  }

  /// What `applied` gains of the stakes, which are times of the kind `what`.
  [[nodiscard]] BUSYTIME_COLD double replay(
      const run_facts& run, remedies applied,
      run_stretch::entry::type what = run_stretch::entry::type::lost) const {
    if (run.model == nullptr) return stake();
    double in_stretch = 0;
    for (const auto& [key, lost] : run.model->input.idle.entries()) {
      if (lost.what != what) continue;
      idle_time like;
      like.cause = lost.cause;
      if (lost.name != none) like.call = stall_name(lost.name, run.model->names.known);
      if (wanted_(like)) in_stretch += ms(lost.to);
    }
    return gain_in_run(run, {applied}, stake(), in_stretch, stake());
  }

  /// The innermost scope that holds most of the stake; null for the program.
  [[nodiscard]] BUSYTIME_COLD const scope_row* home(const report& result) const {
    const double enough = stake() * 0.6;
    scope_path path;
    while (const part* leader = majority_below(path)) {
      path.push_back(leader->idle->path[path.size()]);
      if (stake({}, path) >= enough) continue;
      path.pop_back();
      break;
    }
    double unscoped = 0;
    for (const part& each : parts) unscoped += each.idle->path.empty() ? each.stake : 0;
    if (path.empty() && unscoped >= enough) path.emplace_back("(unscoped)");
    return row_at(result, path);
  }

  /// "cudaFree in step/sort (2.10 ms), cudaMalloc in step/sort (1.30 ms)": the largest parts.
  [[nodiscard]] BUSYTIME_COLD std::string places() const {
    vector<double> stakes;
    stakes.reserve(parts.size());
    for (const part& each : parts) stakes.push_back(each.stake);
    // A call can have two entries: its own time, and the time after it had emptied the queue.
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].idle->cause != idle_cause::synchronization) continue;
      for (std::size_t j = 0; j < parts.size(); ++j) {
        const idle_time& other = *parts[j].idle;
        if (other.cause != idle_cause::api_call || other.call != parts[i].idle->call ||
            other.path != parts[i].idle->path)
          continue;
        stakes[j] += std::exchange(stakes[i], 0);
      }
    }
    const vector<std::size_t> order = largest_first(stakes);
    std::string list;
    for (std::size_t i = 0; i < std::min<std::size_t>(order.size(), 3); ++i) {
      if (stakes[order[i]] < stakes[order[0]] / 10) break;
      const idle_time& idle = *parts[order[i]].idle;
      const std::string where =
          idle.path.empty() ? "outside every scope" : "in " + fitted(joined(idle.path), 80);
      put_item(list, ", ",
               {idle.cause == idle_cause::collection ? collection_name
                : idle.call.empty()                  ? "host code"
                                                     : idle.call,
                " ", where, " (", ms_text(stakes[order[i]]), ")"});
    }
    return list;
  }

  nanoseconds busy;
  vector<part> parts;

 private:
  test wanted_;
  bool is_warm_;

  /// A part inside the child of `path` that holds more than half of the children's stake, if one
  /// does: a weighted majority vote.
  [[nodiscard]] BUSYTIME_COLD const part* majority_below(const scope_path& path) const {
    const part* leader = nullptr;
    double lead = 0;
    for (const part& each : parts) {
      const scope_path& own = each.idle->path;
      if (own.size() <= path.size() || !within(own, path)) continue;
      const bool same = leader != nullptr && leader->idle->path[path.size()] == own[path.size()];
      lead += same ? each.stake : -each.stake;
      if (lead >= 0) continue;
      leader = &each;
      lead = -lead;
    }
    return leader;
  }
};

}  // namespace output
BUSYTIME_END_DETAIL
