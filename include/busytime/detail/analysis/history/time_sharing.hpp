// What is known of the other processes on each device: their time slices, or only that they ran.
#pragma once

#include <algorithm>
#include <string>

#include "../../base/containers.hpp"
#include "../../base/strings.hpp"
#include "../names/catalog.hpp"
#include "operation.hpp"

BUSYTIME_BEGIN_DETAIL

class time_sharing {
 public:
  void define(const batch& input) {
    for (const std::string& text : input.texts) holds_stream_.push_back(can_hold_stream(text));
  }

  /// `names` has the batch's definitions.
  void ingest(const batch& input, const catalog& names) {
    constexpr nanoseconds surely_on_multiprocessors = 100 * microsecond;
    for (const switch_record& each : input.switches) {
      // One from before the clock was set back would hide all slices until its time has come.
      if (each.time <= input.now + clock_slack) state_of(each.device).switches->add(each);
    }
    if (devices_.empty() && !expects_switches) return;
    for (const operation_record& op : input.operations) {
      const work_record& work = names.works[op.work];
      const bool is_timed = op.start > 0 && op.end >= op.start && op.end <= input.now + clock_slack;
      if (!is_timed || !names.needs_multiprocessors(work)) continue;
      device_state& device = state_of(work.device);
      device.worked_until = std::max(device.worked_until, op.end);
      if (work.kind != work_kind::kernel && op.end - op.start < surely_on_multiprocessors) continue;
      device.switches->align_with(op.start);
      device.switches->align_with(op.end);
    }
    for (const device_state& device : devices_) device.switches->place_before(device.worked_until);
  }

  /// Null while the device has run no other process.
  [[nodiscard]] const switch_log* switches_of(std::uint32_t device) const {
    const bool any = device < devices_.size() && !devices_[device].switches->empty();
    return any ? devices_[device].switches.get() : nullptr;
  }

  void on_neighbours(const neighbours_note& seen, nanoseconds time) {
    device_state& device = state_of(seen.device);
    device.is_hidden = (seen.flags & neighbours_note::unknown) != 0;
    const nanoseconds since = time - seen.length;
    if ((seen.flags & neighbours_note::busy) != 0) {
      device.share(since, time + second);  // while there is work, the next note comes sooner
    } else {
      device.shared_until = std::min(device.shared_until, since);
    }
  }

  /// An API call that submits no operation.
  void on_call(std::uint32_t text) { has_unseen_waits_ = has_unseen_waits_ || holds_stream_[text]; }

  /// Where NVML can't see other processes, they show in kernels that keep waiting for about a time
  /// slice with nothing in their way. Operations must come in order of their start.
  void look_for_slices(const operation& op) {
    constexpr nanoseconds shortest_slice = millisecond, longest_round = 50 * millisecond;
    constexpr int enough_waits = 5;
    const nanoseconds wait = op.start - std::max(op.returned, last_end_);
    last_end_ = std::max(last_end_, op.end);
    const bool follows_pause = std::exchange(pause_changes_, op.pause_changes) != op.pause_changes;
    if (wait < shortest_slice || wait > longest_round || follows_pause || has_unseen_waits_ ||
        op.kind != work_kind::kernel || op.node != none || op.whole_graph ||
        op.device >= devices_.size() || !devices_[op.device].is_hidden) {
      return;
    }
    device_state& device = devices_[op.device];
    if (device.first_wait < op.start - second) {
      device.first_wait = op.start;
      device.waits = 0;
    }
    if (++device.waits >= enough_waits) device.share(device.first_wait, op.end + second);
  }

  /// Whether another process may have had slices of this time that no record tells of.
  [[nodiscard]] bool was_shared(std::uint32_t device, nanoseconds from, nanoseconds to) const {
    return device < devices_.size() && to > devices_[device].shared_from &&
           from < devices_[device].shared_until && lacks_switches(device, from);
  }

  /// Whether a neighbour that was seen at `time` is missing from the records. With CUPTI 13.5 they
  /// sometimes end after the first.
  [[nodiscard]] bool lacks_switches(std::uint32_t device, nanoseconds time) const {
    const nanoseconds since = time - 5 * second;  // a neighbour is taken to be there for that long
    const device_state& state = devices_[device];
    return !expects_switches ||
           (state.worked_until > since && !state.switches->is_kept(since, state.worked_until));
  }

  bool expects_switches = false;

 private:
  struct device_state {
    owned<switch_log> switches = make_owned<switch_log>();   ///< operations point to it
    nanoseconds shared_from = never, shared_until = -never;  ///< the latest such time
    bool is_hidden = false;                                  ///< from NVML
    nanoseconds worked_until = -never;                       ///< on its SMs
    nanoseconds first_wait = -never;
    int waits = 0;  ///< since then

    void share(nanoseconds from, nanoseconds until) {
      if (from - second > shared_until) shared_from = from;
      shared_until = until;
    }
  };

  static bool can_hold_stream(const std::string& call) {
    for (const char* part : {"HostFunc", "HostNode", "AddCallback", "WaitValue", "BatchMemOp",
                             "Semaphore", "IpcOpenEvent", "Prefetch"}) {
      if (contains(call, part)) return true;
    }
    return false;
  }

  device_state& state_of(std::uint32_t device) {
    if (device >= devices_.size()) devices_.resize(device + 1U);
    return devices_[device];
  }

  vector<device_state> devices_;
  vector<bool> holds_stream_;  ///< by text
  nanoseconds last_end_ = -never;
  std::uint32_t pause_changes_ = 0;
  bool has_unseen_waits_ = false;  ///< the program can hold up its streams without an operation
};

BUSYTIME_END_DETAIL
