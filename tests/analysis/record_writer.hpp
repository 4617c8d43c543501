// Writes the records that capture would, for a program that a test acts out. Times count from the
// start of the run.
#pragma once

#include <busytime/detail/base/containers.hpp>
#include <busytime/detail/records/records.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sim {

using namespace busytime::detail;  // NOLINT(google-build-using-namespace)

constexpr nanoseconds us = 1000, ms = 1000 * us;
constexpr nanoseconds origin = 1790000000000000000;
constexpr nanoseconds launch_time = 3 * us;

struct stream {
  std::uint32_t id = 1, device = 0;
  std::uint8_t flags = 0;     ///< leave_note::legacy or leave_note::blocking
  std::uint32_t context = 0;  ///< 0 for the device's primary context

  [[nodiscard]] std::uint64_t key() const {
    return stream_key(context != 0 ? 100 + context : device + 1, id);
  }
};

/// The innermost open scope of a thread, as `busytime::current` gives it.
struct position {
  std::uint64_t call = 0;
  std::uint32_t site = root_site;
};

class record_writer {
 public:
  /// A kernel that can fill `size` millionths of the device, or a copy of `size` bytes.
  struct work {
    std::uint32_t id;
    std::uint64_t size;
  };

  work kernel(const std::string& name, std::uint64_t size = 1000, std::uint32_t device = 0) {
    return {define({work_kind::kernel, text(name), text("warps"), device, {1, 1, 1}, {32, 1, 1}}),
            size};
  }
  work copy(const std::string& direction, std::uint64_t bytes, std::uint32_t device = 0) {
    const work_kind kind = direction == "memset" ? work_kind::memset : work_kind::copy;
    return {define({kind, text(direction), text("pinned"), device}), bytes};
  }

  std::uint32_t define(const work_record& added) {
    for (; devices_ <= added.device; ++devices_) {
      out.devices.push_back({devices_, "GPU " + std::to_string(devices_), 100, 2048});
    }
    out.works.push_back(added);
    return works_++;
  }

  std::uint32_t text(const std::string& wanted) {
    const auto [entry, fresh] = texts_.emplace(wanted, size32(texts_));
    if (fresh) out.texts.push_back(wanted);
    return entry->second;
  }

  /// Every note takes a nanosecond, so no two have the same time.
  void note(const note_item& item) { out.notes.push_back({origin + now++, thread, item}); }

  [[nodiscard]] position current() {
    return stacks_[thread].empty() ? position{} : stacks_[thread].back();
  }

  std::uint64_t open(const std::string& name) {
    const std::uint32_t parent = current().site;
    const auto [site, fresh] = sites_.emplace(std::pair{parent, name}, size32(sites_) + 1);
    if (fresh) out.sites.push_back({parent, name, "program.cu", static_cast<int>(site->second)});
    note(open_note{push(site->second), 0, site->second});
    return current().call;
  }

  void adopt(position token) { note(adopt_note{push(token.site), token.call, token.site}); }

  /// Ends the innermost scope or adoption, and returns its id.
  std::uint64_t close(std::uint8_t flags = 0) {
    const std::uint64_t id = current().call;
    stacks_[thread].pop_back();
    note(close_note{id, flags});
    return id;
  }

  /// An API call that lasts `length`. Returns its correlation id.
  std::uint32_t submit(stream into, std::uint8_t flags = enter_note::submits | enter_note::kernels,
                       nanoseconds length = launch_time, std::uint32_t graph = 0,
                       const std::string& api = "cuLaunchKernel") {
    note(enter_note{graph, text(api), ++correlation, flags});
    now += length - 1;
    note(leave_note{into.key(), 0, into.flags});
    return correlation;
  }

  void ran(std::uint32_t launch, stream in, work what, nanoseconds start, nanoseconds end,
           std::uint64_t node = 0) {
    out.operations.push_back(
        {origin + start, origin + end, in.key(), node, what.size, launch, what.id});
  }

  /// Launches now what runs from `start` to `end`.
  void launch(stream into, work what, nanoseconds start, nanoseconds end) {
    ran(submit(into), into, what, start, end);
  }

  /// A call that submits nothing, from `began` until now.
  void blocked(const std::string& api, nanoseconds began) {
    note(blocked_note{origin + began, text(api)});
  }

  /// Makes `waiting` wait for what has been put into `first` so far.
  void order(stream first, stream waiting) {
    note(event_record_note{1, first.key()});
    note(event_wait_note{1, waiting.key()});
  }

  /// What has been written since the last time, as a batch that lacks nothing.
  batch next_batch() {
    for (const operation_record& op : out.operations) {
      if (op.end - origin < now + 1000000 * ms) now = std::max(now, op.end - origin);
    }
    out.now = out.delivered = origin + now;
    return std::exchange(out, {});
  }

  batch out;
  nanoseconds now = 0;
  std::uint16_t thread = 0;  ///< the one that acts
  std::uint32_t correlation = 1000;

 private:
  std::uint64_t push(std::uint32_t site) {
    stacks_[thread].push_back({std::uint64_t{thread} << call_thread_shift | ++calls_, site});
    return current().call;
  }

  std::map<std::string, std::uint32_t> texts_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> sites_;
  std::map<std::uint16_t, std::vector<position>> stacks_;
  std::uint64_t calls_ = 0;
  std::uint32_t works_ = 0, devices_ = 0;
};

}  // namespace sim
