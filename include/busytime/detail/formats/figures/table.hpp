// The figures of a scope. The writers of all formats and the MPI reduction loop over this table. To
// add a figure, add its member to `scope_row` and abi/wire.hpp, append an entry here, and describe
// it in docs/report.schema.json.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "figure.hpp"
#include "rules.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr figure_group per_call_group{"busy_per_call", "busy_"};
inline constexpr figure_group gap_group{"gap_causes", "gap_", true};
inline constexpr figure_group delay_group{"delay_causes", "delay_", true};

template <duration distribution::*Member>
constexpr figure busy_per_call(const char* key) {
  return figure{key, unit::time, member<&scope_row::busy_per_call, Member>}
      .in(per_call_group)
      .page(html_place::none);
}

template <duration causes::*Member, cause Cause>
constexpr figure gap_cause(const char* key) {
  return figure{key, unit::time, member<&scope_row::gap_causes, Member>}
      .in(gap_group)
      .rounded_by(rounded_gap_cause<Cause>)
      .page(html_place::none);
}

template <duration causes::*Member, cause Cause>
constexpr figure delay_cause(const char* key) {
  return figure{key, unit::time, member<&scope_row::delay_causes, Member>}
      .in(delay_group)
      .rounded_by(rounded_delay_cause<Cause>)
      .page(html_place::none);
}

// clang-format off
/// In the order of the CSV columns. `text` takes a `column_rule`.
inline constexpr figure scope_figures[] = {
    // MPI reduces the calls separately, because they tell which ranks have the scope.
    figure{"calls", unit::count, member<&scope_row::calls>}
        .text({"calls", 10, when::always, when::called}).page(html_place::column)
        .counter("calls", "Calls of the scope."),
    figure{"open_calls", unit::count, member<&scope_row::open_calls>}.json_only(),
    figure{"partial_calls", unit::count, member<&scope_row::partial_calls>}.json_only(),
    figure{"replayed_calls", unit::count, member<&scope_row::replayed_calls>}.json_only(),
    figure{"elapsed_calls", unit::count, member<&scope_row::elapsed_calls>}.json_only(),
    figure{"operations", unit::count, member<&scope_row::operations>}.per_stream()
        .text({"ops", 20, when::operations_counted, when::always, 4}).page(html_place::column)
        .reduced(&mpi::job_row::operations, when::traced)
        .counter("operations", "Kernels, copies and memsets."),
    figure{"busy", unit::time, member<&scope_row::busy>}.per_stream()
        .text({"busy", 30, when::always, when::always}).page(html_place::column)
        .reduced(&mpi::job_row::busy)
        .counter("busy_seconds", "Time in which the scope's work executed on a GPU."),
    figure{"self_busy", unit::time, member<&scope_row::self_busy>}
        .text({"self", 40, when::partly_nested, when::always, 2}).page(html_place::column)
        .reduced(&mpi::job_row::self_busy)
        .counter("self_busy_seconds", "Busy time, leaving out nested scopes."),
    figure{"sum", unit::time, member<&scope_row::sum>}.per_stream()
        .text({"sum", 50, when::operations_overlap, when::always, 5})
        .reduced(&mpi::job_row::sum),
    figure{"span", unit::time, member<&scope_row::span>}.per_stream()
        .reduced(&mpi::job_row::span),
    figure{"gaps", unit::time, member<&scope_row::gaps>}.per_stream().rounded_by(rounded_gaps)
        .text({"gaps", 80}).page(html_place::column)
        .reduced(&mpi::job_row::gaps)
        .counter("gaps_seconds", "Time between the operations of a call."),
    figure{"delay", unit::time, member<&scope_row::delay>}
        .text({"delay", 90, nullptr, nullptr, 7, per_call::only}).page(html_place::column)
        .reduced(&mpi::job_row::delay)
        .counter("delay_seconds", "Time from a call's first launch to its first operation."),
    figure{"shared", unit::time, member<&scope_row::shared>}
        .text({"shared", 100, when::gpu_shared}).page(html_place::column)
        .reduced(&mpi::job_row::shared)
        .counter("shared_seconds", "Busy time spent beside other scopes' kernels."),
    figure{"elapsed", unit::time, member<&scope_row::elapsed>}
        .text({"elapsed", 110}).page(html_place::column)
        .reduced(&mpi::job_row::elapsed)
        .counter("elapsed_seconds", "Time between the events of a scope with a stream."),
    figure{"loading", unit::time, member<&scope_row::loading>},
    figure{"host", unit::time, member<&scope_row::host>}
        .text({"host", 120, when::always, when::called_on_host, 3, per_call::also})
        .page(html_place::column)
        .reduced(&mpi::job_row::host, when::called_on_host)
        .counter("host_seconds", "Wall time from opening to closing."),
    figure{"first_call_host", unit::time, member<&scope_row::first_call_host>}.json_only(),

    busy_per_call<&distribution::min>("min"),
    busy_per_call<&distribution::median>("median")
        .text({"median", 60, when::calls_at_least<2>, nullptr, 6}).page(html_place::column),
    busy_per_call<&distribution::p95>("p95"),
    busy_per_call<&distribution::p99>("p99")
        .text({"p99", 70, when::calls_at_least<100>, nullptr, 1}),
    busy_per_call<&distribution::max>("max"),

    gap_cause<&causes::host, cause::host>("host"),
    gap_cause<&causes::dependency, cause::dependency>("dependency"),
    gap_cause<&causes::contention, cause::contention>("contention"),
    gap_cause<&causes::launch, cause::launch>("launch"),
    gap_cause<&causes::other, cause::other>("other"),

    delay_cause<&causes::host, cause::host>("host"),
    delay_cause<&causes::dependency, cause::dependency>("dependency"),
    delay_cause<&causes::contention, cause::contention>("contention"),
    delay_cause<&causes::launch, cause::launch>("launch"),
    delay_cause<&causes::other, cause::other>("other"),
};
// clang-format on

/// The figures for which `chosen(figure)` holds, in the table's order.
template <class Test>
std::vector<const figure*> figures_where(Test chosen) {
  std::vector<const figure*> found;
  for (const figure& each : scope_figures) {
    if (chosen(each)) found.push_back(&each);
  }
  return found;
}

/// The figures that have a `column_rule`, from left to right.
BUSYTIME_COLD std::vector<const figure*> column_figures() {
  std::vector<const figure*> found =
      figures_where([](const figure& each) { return each.column.heading != nullptr; });
  std::sort(found.begin(), found.end(), [](const figure* a, const figure* b) {
    return a->column.position != b->column.position ? a->column.position < b->column.position
                                                    : a < b;
  });
  return found;
}

BUSYTIME_COLD bool any_row_has(const report& whole, const figure& wanted) {
  return std::any_of(whole.scopes.begin(), whole.scopes.end(),
                     [&](const scope_row& row) { return is_present(wanted.read(row)); });
}

/// One of the report's counts of lost records.
struct loss_figure {
  const char* key;
  const char* label;  ///< follows the count in the text report
  member_pointer<losses, std::uint64_t> number;
};

inline constexpr loss_figure loss_figures[] = {
    {"dropped", "dropped", &losses::dropped},
    {"untimed", "untimed", &losses::untimed},
    {"pending", "pending", &losses::pending},
    {"late", "late", &losses::late},
    {"duplicated", "duplicated", &losses::duplicated},
    {"unknown", "of an unknown kind", &losses::unknown},
};

}  // namespace output
BUSYTIME_END_DETAIL
