// Notes allocations of device memory and their ends, from CUPTI's API callbacks. It goes on in a
// pause, as what is freed then may have been allocated before.
#pragma once

#include <atomic>

#include "../../definitions.hpp"
#include "../../device_facts.hpp"
#include "../../threads/thread_state.hpp"
#include "../callbacks/api_calls.hpp"
#include "../library/cupti_api.hpp"
#include "allocation_table.hpp"

BUSYTIME_BEGIN_DETAIL

class memory_watcher {
 public:
  explicit memory_watcher(const driver_api& driver) : driver_{driver} {}

  /// It is `late` if a context exists.
  void switch_on(definitions& defined, diagnostics& log, bool late) {
    defined_ = &defined;
    is_on_ = true;
    if (!late) return;
    log.warn(
        "device memory that was allocated before tracing began is not counted: call "
        "busytime::start() before the first allocation");
  }

  /// At the entry and the exit of a call that has a `memory_effect`.
  [[gnu::noinline]] void on_call(thread_state& me, const call_profile& profile,
                                 const cupti::api_call& call) {
    if (!is_on_) return;
    static thread_local std::uint64_t mark_at_entry = 0;
    if (call.is_exit == 0) {
      if (me.has_deferred_work) me.listener.run_deferred_work(me);
      mark_at_entry = table_.mark();
      return;
    }
    if (parameter<cu::result>(call.returned, 0) != cu::success) return;
    const own_calls ours{me};
    allocation_table::numbers ended;
    const allocation made = apply(profile, call.parameters, mark_at_entry, ended);
    note_ends(me, ended);
    if (made.number == 0) return;
    define(made.device);
    me.write(stamp(), allocated_note{made.number, made.bytes, made.device});
  }

  void end_context(thread_state& me, cu::context context) {
    if (!is_on_) return;
    allocation_table::numbers ended;
    table_.end_context(context, ended);
    note_ends(me, ended);
  }

 private:
  struct allocation {
    allocation_table::number number = 0;
    std::uint64_t bytes = 0;
    std::uint32_t device = 0;
  };

  allocation apply(const call_profile& profile, const void* parameters,
                   allocation_table::number mark, allocation_table::numbers& ended) {
    const auto word = [&](std::size_t index) {
      return parameter<std::uint64_t>(parameters, index * sizeof(std::uint64_t));
    };
    const auto pointer = [&](std::size_t index) {
      return parameter<const void*>(parameters, index * sizeof(void*));
    };
    const auto result = [&](std::size_t index) {
      return pointer(index) != nullptr ? parameter<std::uint64_t>(pointer(index), 0) : 0;
    };
    switch (profile.memory.effect) {
      case memory_effect::allocate: return allocate(result(0), word(1), true, ended);
      case memory_effect::allocate_pitched:
        return allocate(result(0), result(1) * word(3), true, ended);
      case memory_effect::allocate_in_order:
        // In a capture it only adds a node to the graph.
        if (driver_.is_capturing(stream_of(profile, parameters))) break;
        return allocate(result(0), word(1), false, ended);
      case memory_effect::free: table_.free(word(0), 1, mark, ended); break;
      case memory_effect::create: {
        const auto where = parameter<cu::allocation_properties>(pointer(2), 0);
        if (where.location != cu::on_device) break;
        return {table_.create(result(0), ended), word(1), where.device};
      }
      case memory_effect::retain: table_.retain(result(0), word(1), ended); break;
      case memory_effect::release: table_.release(word(0), mark, ended); break;
      case memory_effect::map: table_.map(word(0), word(1), word(3), ended); break;
      case memory_effect::unmap: table_.free(word(0), word(1), mark, ended); break;
      case memory_effect::no_effect: break;
    }
    return {};
  }

  /// A pool may be another device's or the host's, and a green context allocates in the primary.
  allocation allocate(std::uint64_t address, std::uint64_t bytes, bool ends_with_context,
                      allocation_table::numbers& ended) {
    cu::context context = nullptr;
    std::uint32_t type = 0, managed = 0, device = 0;
    cu::pointer_attribute asked[]{cu::pointer_context, cu::pointer_memory_type,
                                  cu::pointer_is_managed, cu::pointer_device};
    void* answers[]{&context, &type, &managed, &device};
    if (address == 0 || bytes == 0) return {};
    if (driver_.get_pointer_attributes != nullptr) {
      driver_.get_pointer_attributes(std::size(asked), asked, answers, address);
    }
    if (type == cu::host_memory || managed != 0) return {};
    if (type != cu::device_memory) device = driver_.current_device();
    if (device == UINT32_MAX) return {};
    return {table_.allocate(address, ends_with_context ? context : nullptr, ended), bytes, device};
  }

  /// A device that runs no operation would otherwise be missing from the report.
  void define(std::uint32_t device) {
    const std::uint64_t bit = device < 64 ? std::uint64_t{1} << device : 0;
    if ((defined_devices_.fetch_or(bit) & bit) == bit) return;
    defined_->add(&batch::devices, describe_device(driver_, device));
  }

  static cu::stream stream_of(const call_profile& profile, const void* parameters) {
    auto* stream = parameter<cu::stream>(parameters, profile.memory.stream_at);
    if (stream != nullptr || !profile.per_thread) return stream;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's default streams are small integers
    return reinterpret_cast<cu::stream>(cu::per_thread_stream);
  }

  static void note_ends(thread_state& me, const allocation_table::numbers& ended) {
    for (const allocation_table::number each : ended) me.write(stamp(), freed_note{each});
  }

  const driver_api& driver_;
  definitions* defined_ = nullptr;
  allocation_table table_;
  std::atomic<std::uint64_t> defined_devices_{0};
  std::atomic<bool> is_on_{false};
};

BUSYTIME_END_DETAIL
