// Adds a collective to its device's totals.
#pragma once

#include <algorithm>

#include "../totals/device_totals.hpp"

BUSYTIME_BEGIN_DETAIL

inline progress_mark mark_of(const device_totals& device, const channel_totals& channel,
                             std::uint64_t number) {
  const communication_totals& totals = device.communication;
  const coverage& computing = totals.collectives.operations > 0 ? totals.computing : device.kernels;
  progress_mark mark{number,
                     channel.calls,
                     to_duration(channel.inside),
                     to_duration(channel.longest),
                     to_duration(device.all.span()),
                     to_duration(device.all.busy - device.kernels.busy + computing.busy)};
  for (const idle_entry& idle : device.idle) {
    (idle.cause == idle_cause::other_process ? mark.other_process
     : idle.cause == idle_cause::collection  ? mark.collection
     : idle.cause == idle_cause::other       ? mark.other
                                             : mark.host) += to_duration(idle.time);
  }
  // Those who wait in a collective are not late, whoever has the GPU meanwhile.
  const duration in_collectives = to_duration(device.kernels.preempted - computing.preempted);
  mark.other_process = std::max(mark.other_process - in_collectives, duration{});
  return mark;
}

/// After the gap before `op` has been explained, and before `op` is added to the device.
[[gnu::noinline]] inline void add_collective(const operation& op, const collective_note& call,
                                             device_totals& device) {
  if (device.only_causes) return;  // metrics have no use for single collectives
  collective_totals& row = device.communication.row_for(call, size_class_of(call.bytes), op.row);
  ++row.calls;
  row.sum += op.ran_after();

  channel_totals* channel =
      call.communicator != 0 ? device.communication.channel_for(call) : nullptr;
  if (channel == nullptr) return;
  if (const std::uint64_t number = channel->number_of(op); number != 0) {
    row.offer({number, op.ran_after()});
    if (number % channel->stride == 0) channel->add_mark(mark_of(device, *channel, number));
  }
  ++channel->calls;
  channel->inside += op.end - op.start;
  channel->longest = std::max(channel->longest, op.end - op.start);
}

BUSYTIME_END_DETAIL
