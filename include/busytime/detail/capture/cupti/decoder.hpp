// Turns CUPTI's activity records into plain ones.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <string>
#include <vector>

#include "../definitions.hpp"
#include "buffers.hpp"
#include "cupti_api.hpp"
#include "occupancy.hpp"

BUSYTIME_BEGIN_DETAIL

/// One thread at a time.
class decoder {
 public:
  decoder(const driver_api& driver, const cupti_api& api, definitions& out)
      : driver_{driver}, api_{api}, out_{out} {}

  /// `offset` is CUPTI's clock less ours.
  void decode(buffer_pool::filled buffer, nanoseconds offset, batch& into) {
    offset_ = offset;
    cupti::activity* record = nullptr;
    cupti::result outcome = cupti::no_more_records;
    while (buffer.used > 0 &&
           (outcome = api_.next_record(buffer.data, buffer.used, &record)) == cupti::success) {
      switch (*record) {
        case cupti::kernel: take_kernel(as<cupti::kernel_record>(record), into); break;
        case cupti::copy: take_copy(as<cupti::copy_record>(record), into); break;
        case cupti::peer_copy: take_copy(as<cupti::peer_copy_record>(record), into); break;
        case cupti::memory_set: take_memset(as<cupti::memset_record>(record), into); break;
        case cupti::paging: take_paging(as<cupti::paging_record>(record), into); break;
        default: ++into.unknown;
      }
    }
    if (outcome != cupti::no_more_records) ++into.dropped;  // at least one
  }

  std::atomic<std::uint64_t> evictions{0};

 private:
  struct kernel_work {
    std::uint32_t work, fill;
  };
  struct known_name {
    const char* address = nullptr;
    std::uint32_t name = 0;
  };

  template <class Record>
  static const Record& as(const cupti::activity* record) {
    return *static_cast<const Record*>(static_cast<const void*>(record));
  }

  [[nodiscard]] nanoseconds our_time(std::uint64_t time) const {
    return static_cast<nanoseconds>(time) - offset_;
  }

  template <class Record>
  void add(const Record& record, std::uint64_t size, std::uint32_t work, batch& into) const {
    const bool timed = record.start != 0 && record.end >= record.start && record.end < never;
    into.operations.push_back({timed ? our_time(record.start) : 0, timed ? our_time(record.end) : 0,
                               stream_key(record.context, record.stream), record.node, size,
                               record.correlation, work});
  }

  const device_record& device(std::uint32_t id) {
    constexpr std::uint32_t most = 1024;
    id = std::min(id, most);
    if (id >= devices_.size()) devices_.resize(id + 1);
    device_record& known = devices_[id];
    if (!known.name.empty()) return known;
    std::array<char, 256> name{};
    driver_.get_device_name(name.data(), name.size() - 1, static_cast<int>(id));
    known = {id, name[0] != '\0' ? name.data() : "unknown device",
             static_cast<std::uint32_t>(driver_.attribute(cu::multiprocessors, id)),
             static_cast<std::uint32_t>(driver_.attribute(cu::threads_a_multiprocessor, id))};
    out_.add(&batch::devices, known);
    return known;
  }

  std::uint32_t define(const work_record& work) {
    out_.add(&batch::works, work);
    return works_++;
  }

  /// CUPTI owns the names and may use an address again for another one, so it is only a hint.
  std::uint32_t name_of(const char* address) {
    if (address == nullptr) address = "(unnamed)";
    known_name& hint = recent_names_[cu::number_of(address) * golden_ratio >> 56U];
    if (hint.address == address && std::strcmp(names_[hint.name].c_str(), address) == 0) {
      return hint.name;
    }
    std::string_view name = std::string_view{address}.substr(0, limit::kernel_name_length);
    if (names_.find(name) == none && names_.size() >= limit::kernel_names) {
      out_.warn_of_limit(warned_of_names_, limit::kernel_names, "kernel names");
      name = overflow_name;
    }
    configurations_of_.resize(names_.size() + 1);
    hint = {address, names_.add(name)};
    return hint.name;
  }

  static std::uint64_t hash_of(std::uint64_t hash, std::initializer_list<std::uint32_t> values) {
    for (const std::uint32_t value : values) hash = (hash ^ hash >> 31U ^ value) * golden_ratio;
    return hash;
  }

  void take_kernel(const cupti::kernel_record& kernel, batch& into) {
    const device_record& on = device(kernel.device);
    const std::uint32_t name = name_of(kernel.name);
    const std::uint64_t shape =
        hash_of(on.id + 1U, {kernel.block[0], kernel.block[1], kernel.block[2], kernel.registers,
                             kernel.static_shared, kernel.dynamic_shared, kernel.carveout});
    const std::uint64_t key =
        hash_of(shape, {name, kernel.grid[0], kernel.grid[1], kernel.grid[2]});
    const std::uint32_t known = by_key_.get(key);
    const kernel_work found =
        known != none ? kernels_[known] : describe_kernel(kernel, on, name, shape, key);
    add(kernel, found.fill, found.work, into);
  }

  kernel_work describe_kernel(const cupti::kernel_record& kernel, const device_record& on,
                              std::uint32_t name, std::uint64_t shape, std::uint64_t key) {
    if (by_shape_.size() >= limit::configurations) {
      by_shape_ = {};
      shapes_.clear();
    }
    if (by_shape_.get(shape) == none) {
      shapes_.push_back(residency_of(kernel, driver_));
      by_shape_.set(shape, size32(shapes_) - 1);
    }
    const residency& fit = shapes_[by_shape_.get(shape)];
    const double threads = 1.0 * kernel.block[0] * kernel.block[1] * kernel.block[2];
    const double resident = fit.blocks != 0 ? fit.blocks : on.resident_threads / threads;
    const double share =
        1.0 * kernel.grid[0] * kernel.grid[1] * kernel.grid[2] / (resident * on.multiprocessors);
    const auto fill = static_cast<std::uint32_t>(share < 1 ? share * whole_device : whole_device);

    work_record work;
    work.device = on.id;
    const bool listed = configurations_of_[name] < limit::configurations_a_kernel &&
                        kernels_.size() < limit::configurations;
    if (!listed) key = hash_of(0, {on.id, name, 0});
    if (by_key_.get(key) != none) return {kernels_[by_key_.get(key)].work, fill};
    work.name = out_.text(names_[name]);
    work.detail = out_.text(fit.limiter);
    if (listed) {
      ++configurations_of_[name];
      work.grid = kernel.grid;
      work.block = kernel.block;
      work.registers = kernel.registers;
      work.static_shared = kernel.static_shared;
      work.dynamic_shared = kernel.dynamic_shared;
      work.resident_blocks = fit.blocks;
    }
    kernels_.push_back({define(work), fill});
    by_key_.set(key, size32(kernels_) - 1);
    return kernels_.back();
  }

  /// The index, among `memory_names`, of what matters most for a transfer's speed.
  static std::uint32_t memory_of(std::uint32_t source, std::uint32_t target) {
    constexpr std::array<std::uint32_t, 8> rank{4, 0, 1, 3, 3, 2, 3, 2};  // by CUPTI's memory kind
    return std::min(source < rank.size() ? rank[source] : 4,
                    target < rank.size() ? rank[target] : 4);
  }

  std::uint32_t transfer(work_kind kind, const char* direction, std::uint32_t memory,
                         std::uint32_t on) {
    static constexpr std::array memory_names{"pageable", "pinned", "managed", "device", "unknown"};
    const std::uint64_t key = hash_of(cu::number_of(direction), {memory, on});
    if (transfers_.get(key) == none) {
      work_record work;
      work.kind = kind;
      work.name = out_.text(direction);
      work.detail = out_.text(memory_names[memory]);
      work.device = device(on).id;
      transfers_.set(key, define(work));
    }
    return transfers_.get(key);
  }

  template <class Record>
  void take_copy(const Record& copy, batch& into) {
    const std::uint32_t work =
        transfer(work_kind::copy, direction_of(copy.direction),
                 memory_of(copy.source_memory, copy.target_memory), copy.device);
    add(copy, copy.bytes, work, into);
  }

  /// CUDA arrays count as device memory. Equal names share an address, which `transfer` relies on.
  static const char* direction_of(std::uint32_t kind) {
    static constexpr std::array names{"unknown", "HtoD", "DtoH", "DtoD", "HtoH", "PtoP"};
    constexpr std::array<std::size_t, 11> name_index{0, 1, 2, 1, 2, 3, 3, 3, 3, 4, 5};
    return names[kind < name_index.size() ? name_index[kind] : 0];
  }

  void take_memset(const cupti::memset_record& set, batch& into) {
    const std::uint32_t memory = memory_of(set.memory, set.memory);
    add(set, set.bytes, transfer(work_kind::memset, "memset", memory, set.device), into);
  }

  void take_paging(const cupti::paging_record& event, batch& into) {
    paging_record plain{our_time(event.start), our_time(std::max(event.start, event.end)),
                        event.value, paging_kind::thrash, paging_cause::unknown};
    switch (event.counter) {
      case cupti::to_device: plain.kind = paging_kind::to_device; break;
      case cupti::to_host: plain.kind = paging_kind::to_host; break;
      case cupti::between_devices: plain.kind = paging_kind::between; break;
      case cupti::gpu_fault: plain.kind = paging_kind::gpu_fault; break;
      case cupti::cpu_fault: plain.kind = paging_kind::cpu_fault; break;
      case cupti::thrashing: break;
      default: ++into.unknown; return;
    }
    // For a CPU fault the value is a program counter, and the flags of faults are no cause.
    if (plain.kind > paging_kind::gpu_fault) plain.amount = 1;
    const auto last_cause = static_cast<std::uint32_t>(paging_cause::counters);
    if (plain.kind < paging_kind::gpu_fault && event.flags <= last_cause) {
      plain.cause = static_cast<paging_cause>(event.flags);
    }
    if (plain.cause == paging_cause::eviction) ++evictions;
    into.paging.push_back(plain);
  }

  const driver_api& driver_;
  const cupti_api& api_;
  definitions& out_;
  nanoseconds offset_ = 0;

  std::vector<device_record> devices_;
  text_index names_;
  std::array<known_name, 256> recent_names_{};
  std::vector<std::uint32_t> configurations_of_;
  std::vector<residency> shapes_;
  std::vector<kernel_work> kernels_;
  index_map by_shape_, by_key_, transfers_;  // by 64-bit hashes, too wide to collide in practice
  std::uint32_t works_ = 0;
  std::atomic<bool> warned_of_names_{false};
};

BUSYTIME_END_DETAIL
