// The figures of a scope. The writers of all formats and the MPI reduction loop over this table. To
// add a figure, add its member to `scope_row` and abi/wire.hpp, append an entry here, and describe
// it in docs/report.schema.json.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../base/containers/vector.hpp"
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

inline constexpr figure_group counters_group{"counters", "counters_"};
inline constexpr figure_group memory_group{"memory", "memory_"};
inline constexpr figure_group host_group{"host_gaps", "host_gaps_"};
inline constexpr figure_group work_group{"work", "work_"};
inline constexpr figure_group estimated_group{"estimated", "estimated_"};

template <auto Member>
constexpr figure of_counters(const char* key, figure_unit unit, const char* heading = nullptr) {
  return figure{key, unit, member<&scope_row::counters, Member>}
      .in(counters_group)
      .usage(usage_part::counters, heading);
}

template <auto Member>
constexpr figure of_energy(const char* key, figure_unit unit, const char* heading = nullptr) {
  return figure{key, unit, member<&scope_row::energy, Member>}.usage(usage_part::energy, heading);
}

template <auto Member>
constexpr figure of_memory(const char* key, figure_unit unit, const char* heading) {
  return figure{key, unit, member<&scope_row::memory, Member>}
      .in(memory_group)
      .usage(usage_part::memory, heading);
}

template <auto Member>
constexpr figure of_host(const char* key, figure_unit unit, const char* heading = nullptr) {
  return figure{key, unit, member<&scope_row::host_gaps, Member>}
      .in(host_group)
      .usage(usage_part::host, heading);
}

template <auto Member>
constexpr figure of_work(const char* key, figure_unit unit, const char* heading) {
  return figure{key, unit, member<&scope_row::work, Member>}
      .in(work_group)
      .usage(usage_part::work, heading);
}

template <auto Member>
constexpr figure of_estimate(const char* key, figure_unit unit) {
  return figure{key, unit, member<&scope_row::estimated, Member>}
      .in(estimated_group)
      .usage(usage_part::estimated, key);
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

    figure{"preempted", unit::time, member<&scope_row::preempted>}
        .text({"preempted", 75, when::preempted}).opt_in()
        .reduced(&mpi::job_row::preempted)
        .counter("preempted_seconds", "Time within operations in which another process ran."),
    gap_cause<&causes::other_process, cause::other_process>("other_process"),
    delay_cause<&causes::other_process, cause::other_process>("other_process"),

    of_counters<&counter_figures::dram_read_bytes>("dram_read", unit::bytes, "read")
        .reduced(&mpi::job_row::dram_read_bytes)
        .counter("dram_read_bytes", "Bytes that the scope's kernels read from DRAM."),
    of_counters<&counter_figures::dram_write_bytes>("dram_write", unit::bytes, "written")
        .reduced(&mpi::job_row::dram_write_bytes)
        .counter("dram_write_bytes", "Bytes that the scope's kernels wrote to DRAM."),
    of_counters<&counter_figures::dram_bytes_per_second>("dram_bytes", unit::rate),
    of_counters<&counter_figures::dram>("dram", unit::share, "DRAM")
        .reduced(&mpi::job_row::dram)
        .gauge("dram_ratio", "The share of the DRAM's peak bandwidth."),
    of_counters<&counter_figures::sm_active>("sm_active", unit::share, "SMs")
        .reduced(&mpi::job_row::sm_active)
        .gauge("sm_active_ratio", "The share of the SMs that had a warp."),
    of_counters<&counter_figures::occupancy>("occupancy", unit::share, "occup")
        .reduced(&mpi::job_row::occupancy)
        .gauge("occupancy_ratio", "Achieved occupancy of the active SMs."),
    of_counters<&counter_figures::issue>("issue", unit::share, "issue")
        .reduced(&mpi::job_row::issue)
        .gauge("issue_ratio", "The share of all SMs' issue slots that were used."),
    of_counters<&counter_figures::tensor>("tensor", unit::share, "tensor")
        .reduced(&mpi::job_row::tensor)
        .gauge("tensor_ratio", "The share of all SMs' cycles with the tensor pipe active."),
    of_counters<&counter_figures::alone>("alone", unit::share, "alone")
        .reduced(&mpi::job_row::counters_alone)
        .gauge("counters_alone_ratio", "Below 0.75, the counters are an estimate."),
    figure{"verdict", unit::plain, verdict_of}.in(counters_group)
        .usage(usage_part::counters, "verdict"),
    of_counters<&counter_figures::estimate>("estimate", unit::plain)
        .reduced(&mpi::job_row::counters_estimate),

    of_energy<&energy_figures::joules>("energy", unit::joules, "used")
        .reduced(&mpi::job_row::joules)
        .counter("energy_joules", "The board's energy from each call's first operation to its last."),
    of_energy<&energy_figures::self_joules>("self_energy", unit::joules),
    of_energy<&energy_figures::time>("energy_time", unit::time, "over"),
    of_energy<&energy_figures::watts>("power", unit::watts, "power")
        .reduced(&mpi::job_row::watts),
    of_energy<&energy_figures::clock_hz>("clock", unit::hertz, "clock")
        .reduced(&mpi::job_row::clock_hz),
    of_energy<&energy_figures::throttled>("throttled", unit::time, "throttled")
        .reduced(&mpi::job_row::throttled)
        .counter("throttled_seconds", "Time in which the GPU was throttled."),
    of_energy<&energy_figures::alone>("energy_alone", unit::share, "alone")
        .reduced(&mpi::job_row::energy_alone)
        .gauge("energy_alone_ratio", "Below 0.9, the energy is an estimate."),
    of_energy<&energy_figures::estimate>("energy_estimate", unit::plain)
        .reduced(&mpi::job_row::energy_estimate),

    of_memory<&memory_figures::allocations>("allocations", unit::count, "allocations")
        .reduced(&mpi::job_row::allocations)
        .counter("allocations", "Allocations of device memory."),
    of_memory<&memory_figures::allocated_bytes>("allocated", unit::bytes, "allocated")
        .reduced(&mpi::job_row::allocated_bytes)
        .counter("allocated_bytes", "Device memory that was allocated."),
    of_memory<&memory_figures::peak_bytes>("peak", unit::bytes, "peak/call")
        .reduced(&mpi::job_row::peak_bytes)
        .peak("memory_peak_bytes", "The most that one call held of its own allocations."),

    of_host<&host_figures::computing>("computing", unit::time, "computing")
        .reduced(&mpi::job_row::host_computing)
        .counter("host_computing_seconds", "Host gaps in which the thread was on a CPU."),
    of_host<&host_figures::waiting_for_cpu>("waiting_for_cpu", unit::time, "waiting for a CPU")
        .reduced(&mpi::job_row::host_waiting_for_cpu)
        .counter("host_waiting_for_cpu_seconds", "Host gaps in which it waited for a CPU."),
    of_host<&host_figures::in_system_calls>("system_calls", unit::time, "system calls")
        .reduced(&mpi::job_row::host_system_calls)
        .counter("host_system_call_seconds", "Host gaps in which it was in a system call."),
    of_host<&host_figures::unknown>("unknown", unit::time, "unknown"),
    of_host<&host_figures::alone>("alone", unit::share, "alone"),
    of_host<&host_figures::estimate>("estimate", unit::plain)
        .reduced(&mpi::job_row::host_estimate),

    of_work<&work_figures::bytes>("bytes", unit::size, "bytes")
        .counter("declared_bytes", "Bytes that were passed to add_work."),
    of_work<&work_figures::flops>("flops", unit::flops, "operations")
        .counter("declared_flops", "Floating-point operations that were passed to add_work."),
    of_work<&work_figures::busy>("busy", unit::time, "busy"),
    of_work<&work_figures::bytes_per_second>("bytes", unit::rate, "bandwidth")
        .reduced(&mpi::job_row::bytes_per_second),
    of_work<&work_figures::flops_per_second>("flops", unit::flop_rate, "rate")
        .reduced(&mpi::job_row::flops_per_second),

    of_estimate<&estimated_totals::calls>("calls", unit::count),
    of_estimate<&estimated_totals::operations>("operations", unit::count),
    of_estimate<&estimated_totals::busy>("busy", unit::time)
        .counter("estimated_busy_seconds", "An estimate: sampled busy time, scaled to all time."),

    figure{"whole_replays", unit::count, member<&scope_row::whole_replays>}
        .usage(usage_part::whole_graphs).page(html_place::none)
        .counter("whole_replays", "Replays of graphs whose busy time includes their inner gaps."),
};
// clang-format on

/// The figures for which `chosen(figure)` holds, in the table's order.
template <class Test>
vector<const figure*> figures_where(Test chosen) {
  vector<const figure*> found;
  for (const figure& each : scope_figures) {
    if (chosen(each)) found.push_back(&each);
  }
  return found;
}

/// All but those of the parts that were not asked for.
BUSYTIME_COLD vector<const figure*> figures_of(const report& whole) {
  unsigned asked = 1;
  for (const usage_part part : usage_parts) {
    asked |= is_asked(whole, part) ? 1U << static_cast<unsigned>(part) : 0;
  }
  return figures_where([asked](const figure& each) {
    return (asked >> static_cast<unsigned>(each.part) & 1U) != 0;
  });
}

/// The figures that have a `column_rule`, from left to right.
BUSYTIME_COLD vector<const figure*> column_figures() {
  vector<const figure*> found =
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
