// Turns the totals of a device's collectives into their public figures.
#pragma once

#include <algorithm>
#include <string>

#include "../../base/sorting.hpp"
#include "../totals/period_totals.hpp"

BUSYTIME_BEGIN_DETAIL

/// As in NCCL's log.
inline std::string communicator_id(std::uint64_t hash) {
  std::string digits;
  for (; hash != 0; hash /= 16) digits.insert(0, 1, "0123456789abcdef"[hash % 16]);
  return digits.empty() ? digits : concat({"0x", digits});
}

inline void fill_collective(collective_row& row, const collective_totals& from) {
  row.communicator = communicator_id(from.all.communicator);
  if (from.size_class > 0) row.bytes = from.all.bytes;
  row.sample_numbers = row.sample_ns = std::vector<std::uint64_t>(from.samples.size());
  for (std::size_t i = 0; i < from.samples.size(); ++i) {
    row.sample_numbers[i] = from.samples[i].number;
    row.sample_ns[i] = static_cast<std::uint64_t>(from.samples[i].time);
  }
}

BUSYTIME_COLD void fill_communication(device_row& device, const period_totals& period,
                                      const catalog& names) {
  const device_totals& all = period.devices[static_cast<std::size_t>(device.id)];
  const communication_totals& totals = all.communication;
  if (totals.collectives.operations == 0) return;
  communication_figures& into = device.communication.emplace();
  const nanoseconds exposed = std::max<nanoseconds>(all.kernels.busy - totals.computing.busy, 0);
  into.computing = to_duration(all.kernels.busy - exposed);
  into.exposed = to_duration(exposed);
  into.idle = to_duration(all.all.gaps + all.all.preempted);
  into.hidden = to_duration(std::max<nanoseconds>(totals.collectives.busy - exposed, 0));

  // NCCL's payloads do not say which of a process's devices a call is for.
  bool is_described = true;
  for (const device_totals& other : period.devices) {
    is_described &= &other == &all || other.communication.collectives.operations == 0;
  }
  vector<double> sums;
  for (const auto& each : totals.rows.entries())
    sums.push_back(static_cast<double>(each.totals.sum));
  into.collectives = std::vector<collective_row>(sums.size());
  collective_row* row = into.collectives.data();
  for (const std::size_t index : largest_first(sums)) {
    const collective_totals& from = totals.rows.entries()[index].totals;
    row->name = collective_names[from.all.kind];
    row->path = names.path_of(from.row);
    row->calls = from.calls;
    row->sum = to_duration(from.sum);
    if (is_described) fill_collective(*row, from);
    ++row;
  }
  into.communicators = std::vector<communicator_row>(is_described ? totals.channels.size() : 0);
  for (std::size_t i = 0; i < into.communicators.size(); ++i) {
    const channel_totals& from = totals.channels[i];
    communicator_row& made = into.communicators[i];
    made.id = communicator_id(from.first.communicator);
    made.point_to_point = from.first.kind == send_or_receive;
    made.calls = from.calls;
    made.marks = std::vector<progress_mark>(from.marks.size());
    for (std::size_t at = 0; at < from.marks.size(); ++at) made.marks[at] = from.marks[at];
  }
}

BUSYTIME_END_DETAIL
