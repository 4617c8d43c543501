// Asks NVML whether other processes use our devices, for when CUPTI has no record of them.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "../../base/containers/vector.hpp"
#include "../../os/gate.hpp"
#include "../../os/process.hpp"
#include "../threads/thread_state.hpp"
#include "cards.hpp"

BUSYTIME_BEGIN_DETAIL

class neighbour_watch {
 public:
  explicit neighbour_watch(const driver_api& driver) : driver_{driver} {}

  void follow_work(const batch& input) {
    for (const device_record& device : input.devices) {
      if (device.id < most_devices) used_ |= std::uint64_t{1} << device.id;
    }
    if (input.operations.empty() && input.holds.empty()) return;
    const nanoseconds time = now();
    if (worked_at_.exchange(time) < time - second) working_since_ = time;
  }

  /// Writes a note for each device that is or was shared, unless the last look is younger than
  /// `fresh` or there has been no work since. Returns whether notes may have been written.
  bool look(thread_state& me, nanoseconds fresh) {
    const bool is_first_look = looked_at_ == -never;
    if (!is_first_look && (worked_at_ < looked_at_ || looked_at_ > now() - fresh)) return false;
    if (used_ == 0) return false;
    const gate::pass allowed{lookers};
    if (!allowed) return false;
    if (looking_.exchange(true)) {
      // The first look loads NVML. No result may be given out as sound before it has ended.
      const nanoseconds limit = now() + second;
      while (looked_at_ == -never && now() < limit) sleep_for(100 * microsecond);
      return is_first_look;
    }
    const errno_guard keep;
    const own_calls ours{me};
    const nanoseconds began = now();
    me.log.guarded([&] { look_at_all(me); });
    looked_at_ = began;
    looking_ = false;
    return true;
  }

  gate lookers;

 private:
  static constexpr std::uint32_t most_devices = 64;
  static constexpr unsigned most_processes = 256;
  /// NVML gives each sample, of 200 ms, wholly to the process that happens to run at its end. So it
  /// takes many to show a neighbour, and a single one among them may be chance.
  static constexpr nanoseconds longest_view = 3 * second;
  static constexpr unsigned busy_percent = 10;
  /// Work that has only just begun is judged by the samples from before it.
  static constexpr nanoseconds view_before_work = 500 * millisecond;

  struct card {
    bool is_opened = false;
    nvml::device handle = nullptr;  ///< null if NVML can't tell of it
    vector<unsigned> processes;     ///< at the last look
    std::uint8_t flags = 0;         ///< of the last note
  };

  void look_at_all(thread_state& me) {
    const nanoseconds view = std::min(now() - working_since_ + view_before_work, longest_view);
    const nanoseconds unseen = now() - std::max(looked_at_.load(), now() - view);
    if (looked_at_ == -never) has_nvml_ = nvml_.load().empty();
    for (std::uint32_t device = 0; device < most_devices; ++device) {
      if ((used_ >> device & 1U) == 0) continue;
      card& each = cards_.at(device);
      if (!std::exchange(each.is_opened, true) && has_nvml_ && !is_mig_instance(driver_, device) &&
          !nvml_.find(driver_.uuid(device), each.handle).empty()) {
        each.handle = nullptr;
      }
      const std::uint8_t flags =
          each.handle != nullptr ? look_at(each, view) : neighbours_note::unknown;
      const bool is_busy = (flags & neighbours_note::busy) != 0;
      if (std::exchange(each.flags, flags) == flags && !is_busy) continue;
      me.write(stamp(), neighbours_note{is_busy ? view : unseen, device, flags});
    }
  }

  /// In a container, NVML may leave out other processes, or give all by the host's numbers.
  std::uint8_t look_at(card& device, nanoseconds view) const {
    const auto own = static_cast<unsigned>(process_id());
    vector<unsigned> known = std::exchange(device.processes, processes_on(device.handle));
    known.append(device.processes);
    const bool is_listed = std::count(known.begin(), known.end(), own) > 0;
    const std::uint8_t hidden = !is_listed || is_contained_ ? neighbours_note::unknown : 0;
    if (std::all_of(known.begin(), known.end(), [&](unsigned each) { return each == known[0]; })) {
      return hidden;
    }
    vector<nvml::process_sample> samples(most_processes);
    unsigned count = most_processes;
    const nanoseconds since = unix_time() - view;
    const nvml::result outcome =
        nvml_.get_process_samples(device.handle, samples.data(), &count,
                                  static_cast<unsigned long long>(since / microsecond));
    if (outcome == nvml::not_found) return hidden;
    if (outcome != nvml::success) return neighbours_note::unknown;
    samples.resize(std::min(count, most_processes));
    unsigned others = 0, largest = 0;
    for (const nvml::process_sample& each : samples) {
      // One that ended before we began still has samples.
      if (each.process == own || std::count(known.begin(), known.end(), each.process) == 0)
        continue;
      others += each.sm_percent;
      largest = std::max(largest, each.sm_percent);
    }
    if (!is_listed) others -= largest;  // which may be ours
    return others >= busy_percent ? hidden | neighbours_note::busy : hidden;
  }

  [[nodiscard]] vector<unsigned> processes_on(nvml::device device) const {
    vector<unsigned> found;
    vector<nvml::process_info> listed(most_processes);
    for (const auto list : {nvml_.get_compute_processes, nvml_.get_graphics_processes}) {
      unsigned count = most_processes;
      if (list(device, &count, listed.data()) != nvml::success) continue;
      for (unsigned i = 0; i < std::min(count, most_processes); ++i)
        found.push_back(listed[i].process);
    }
    return found;
  }

  const driver_api& driver_;
  /// Linux gives the first namespace of process ids this number.
  const bool is_contained_ = link_target("/proc/self/ns/pid") != "pid:[4026531836]";
  std::atomic<std::uint64_t> used_{0};  ///< a bit per device
  std::atomic<bool> looking_{false};
  std::atomic<nanoseconds> looked_at_{-never}, worked_at_{-never}, working_since_{0};
  // The rest belongs to the thread that looks.
  nvml_api nvml_{};
  bool has_nvml_ = false;
  std::array<card, most_devices> cards_;
};

BUSYTIME_END_DETAIL
