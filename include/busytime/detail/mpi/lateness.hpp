// Finds the ranks that held up a communicator, from the marks that its ranks have in common.
//
// Between two marks every rank has the same time, part of it its own and the rest in collectives.
// A rank is late by what it has more of its own than the median rank. So one that only passes on a
// delay, having waited in another communicator, is not late; nor is waiting that computing hides.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "transfers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// A rank is named if it costs this share of the time that was compared.
inline constexpr double notable_lateness = 0.03;

struct lateness {
  int rank = 0, peer = 0;  ///< the latter is the median rank, which it is compared with
  std::size_t members = 0;
  duration cost{}, compared{};
  duration longest{};      ///< of the peer's collectives
  progress_mark excess{};  ///< its times less the peer's
  std::size_t stretches = 0, late_stretches = 0;
  bool shares_gpu = false;
};

class lateness_finder {
 public:
  /// With `shares_gpu`, the time slices that ranks take from each other make no rank late.
  lateness_finder(const channel& compared, bool shares_gpu)
      : members_{compared.members}, shares_gpu_{shares_gpu}, is_pipeline_{compared.point_to_point} {
    if (compared.is_matched()) find_stretches();
  }

  void add_to(vector<lateness>& found) const {
    constexpr std::size_t fewest_stretches = 10;
    if (stretches_.size() < fewest_stretches) return;
    vector<progress_mark> totals(members_.size());
    vector<double> own;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      for (const stretch& each : stretches_) add(totals[member], each[member], 1);
      own.push_back(own_time(totals[member]).count());
    }
    const std::size_t peer = largest_first(own)[own.size() / 2];
    const bool overlaps = own_time(totals[peer]) + totals[peer].inside > 1.05 * totals[peer].window;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      lateness late{members_[member].rank, members_[peer].rank, members_.size()};
      late.excess = totals[member];
      add(late.excess, totals[peer], -1);
      late.cost = std::min(own_time(late.excess), -late.excess.inside);
      late.compared = totals[peer].window;
      late.shares_gpu = shares_gpu_;
      if (late.compared > duration{} && late.cost > notable_lateness * late.compared &&
          stands_out(late, member, peer, overlaps)) {
        found.push_back(late);
      }
    }
  }

 private:
  /// For each member, a mark, or what happened between two.
  using stretch = vector<progress_mark>;

  static void add(progress_mark& to, const progress_mark& more, double sign) {
    using mark = progress_mark;
    for (const auto time : {&mark::inside, &mark::window, &mark::work, &mark::host,
                            &mark::collection, &mark::other_process, &mark::other}) {
      to.*time += sign * more.*time;
    }
  }

  [[nodiscard]] duration own_time(const progress_mark& of) const {
    return of.work + of.host + of.collection +
           (shares_gpu_ ? duration{} : of.other_process + of.other);
  }

  /// Empty unless every member has a mark of that number.
  [[nodiscard]] stretch marks_at(std::uint64_t number) const {
    stretch found;
    for (const channel::member& member : members_) {
      const auto at =
          std::find_if(member.marks.begin(), member.marks.end(),
                       [&](const progress_mark& each) { return each.number == number; });
      if (at == member.marks.end()) return {};
      found.push_back(*at);
    }
    return found;
  }

  /// Ranks start up unevenly, so the first eighth of the collectives and of the work is left out.
  void find_stretches() {
    const std::vector<progress_mark>& marks = members_.front().marks;
    stretch before;
    for (const progress_mark& mark : marks) {
      if (mark.calls * 8 < marks.back().calls || mark.work * 8 < marks.back().work) continue;
      const stretch now = marks_at(mark.number);
      if (now.empty()) continue;
      stretch between = now;
      bool is_traced = !before.empty();
      for (std::size_t i = 0; is_traced && i < now.size(); ++i) {
        is_traced = now[i].calls - before[i].calls == now[i].number - before[i].number;
        add(between[i], before[i], -1);
        // A stage of a pipeline can idle for free until its input comes.
        if (is_pipeline_) between[i].host = between[i].collection = {};
      }
      if (is_traced) stretches_.push_back(std::move(between));
      before = now;
    }
  }

  /// The stretches in which a rank was early tell the noise, which its pauses don't distort.
  bool stands_out(lateness& late, std::size_t member, std::size_t peer, bool overlaps) const {
    // That is too low for the rank that is late by chance, so this is about 4.5 true deviations.
    constexpr double deviations = 12;
    double early = 0;
    for (const stretch& each : stretches_) {
      duration behind = own_time(each[member]) - own_time(each[peer]);
      // A peer that computes while it waits catches up within each step, though it is not late.
      if (overlaps) behind = std::max(behind, each[peer].inside - each[member].inside);
      if (behind < duration{}) early += behind.count() * behind.count();
      if (behind > notable_lateness * each[peer].window) ++late.late_stretches;
      late.longest = std::max(late.longest, each[peer].longest);
    }
    late.stretches = stretches_.size();
    return late.cost.count() > deviations * std::sqrt(2 * early);
  }

  const vector<channel::member>& members_;
  bool shares_gpu_, is_pipeline_;
  vector<stretch> stretches_;
};

}  // namespace ranks
BUSYTIME_END_DETAIL
