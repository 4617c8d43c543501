// Finds the launches whose work has no usable record, and marks the calls and periods that lack it.
#pragma once

#include "launches.hpp"
#include "replayed_scopes.hpp"
#include "scope_call_tree.hpp"

BUSYTIME_BEGIN_DETAIL

/// The periods that a launch counts in.
inline period_span periods_of(const launch& submitted, period_set& periods) {
  return submitted.in_pause() ? period_span{} : periods.counting(submitted.entered);
}

class missing_work {
 public:
  missing_work(const catalog& names, scope_call_tree& tree) : names_{names}, tree_{tree} {}

  /// The launches so far may have been in flight.
  void on_fault(nanoseconds time, std::uint32_t error) {
    fault_time_ = time;
    fault_ = {origin::fault, error};
    for (period_totals& period : tree_.periods.all()) period.unrecorded.add(fault_);
  }

  /// The launch `index` has returned, and has submitted its work.
  void on_submitted(launch& submitted, std::uint32_t index, replayed_scopes& scopes) {
    if ((submitted.flags & enter_note::unrecorded) != 0) {
      submitted.flags &= enter_note::submits;  // no kernel record is expected
      mark(submitted, submitted.scope_call, {origin::api_call, submitted.text});
    }
    if (!submitted.replayed || !submitted.replayed->has_unrecorded) return;
    for (const graph_node& node : submitted.replayed->nodes) {
      if (node.unrecorded == none) continue;
      mark(submitted, scopes.call_for(index, node.scope.get()),
           {origin::api_call, node.unrecorded});
    }
  }

  void on_untimed_record(launch& submitted, std::uint32_t work) {
    for (period_totals& period : periods_of(submitted, tree_.periods)) ++period.lost.untimed;
    submitted.lost_records = true;
    if (!blame_fault(submitted) || names_.works[work].kind != work_kind::kernel) return;
    mark(submitted, submitted.scope_call, {origin::in_flight, names_.labels[work]});
  }

  /// `op` is a kernel that can launch others.
  void on_device_launch(const launch& submitted, const operation& op) {
    mark(submitted, op.scope_call, {origin::device_launch, op.label});
  }

  /// No more records of the launch can come.
  void on_settled(launch& done) {
    if (done.lacks_body_records()) mark(done, done.scope_call, {origin::graph_body, done.text});
    if (done.lacks_record()) {
      for (period_totals& period : periods_of(done, tree_.periods)) ++period.without_records;
      done.lost_records = true;
      blame_fault(done);
    }
    if (!done.lost_records || done.in_pause()) return;
    tree_.mark_lost_records(done.scope_call, done.entered);
    if (done.scope_call != none) return;
    for (period_totals& period : periods_of(done, tree_.periods))
      ++period.row(catalog::root).lost_records;
  }

 private:
  using origin = unrecorded_work::origin;

  /// Returns whether the launch was made before the latest fault.
  bool blame_fault(const launch& submitted) {
    if (submitted.entered > fault_time_) return false;
    mark(submitted, submitted.scope_call, fault_);
    return true;
  }

  /// Notes that `submitted` submitted `work` in the scope call `index`, which may be `none`.
  void mark(const launch& submitted, std::uint32_t index, const unrecorded_work& work) {
    tree_.mark_unrecorded(index, submitted.entered, work);
    for (period_totals& period : periods_of(submitted, tree_.periods)) {
      period.unrecorded.add(work);
      if (index == none) period.row(catalog::root).totals.unrecorded.add(work);
    }
  }

  const catalog& names_;
  scope_call_tree& tree_;
  nanoseconds fault_time_ = -never;
  unrecorded_work fault_{};
};

BUSYTIME_END_DETAIL
