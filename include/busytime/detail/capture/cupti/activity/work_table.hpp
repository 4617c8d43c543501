// Numbers what operations do: each configuration of a kernel, and each kind of copy or memset.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "../../../base/containers/vector.hpp"
#include "../../definitions.hpp"
#include "../../device_facts.hpp"
#include "../kernels/kernel_facts.hpp"
#include "../library/cupti_api.hpp"
#include "occupancy.hpp"

BUSYTIME_BEGIN_DETAIL

/// One thread at a time.
class work_table {
 public:
  struct kernel_work {
    std::uint32_t work, fill;
  };

  work_table(const driver_api& driver, const cupti_api& api, kernel_facts& facts,
             definitions& defined)
      : driver_{driver}, api_{api}, facts_{facts}, defined_{defined} {}

  kernel_work kernel(const cupti::kernel_record& kernel) {
    const std::uint32_t name = name_of(kernel);
    const std::uint32_t multiprocessors = partition_of(kernel);
    const std::uint64_t shape =
        hash_of(kernel.device + 1U, {kernel.block[0], kernel.block[1], kernel.block[2],
                                     kernel.registers, kernel.static_shared, kernel.dynamic_shared,
                                     kernel.carveout, kernel.cache_config});
    const std::uint64_t key =
        hash_of(shape, {name, kernel.grid[0], kernel.grid[1], kernel.grid[2], multiprocessors,
                        cluster_size(kernel), names_[name].launches});
    const std::uint32_t known = by_key_.get(key);
    return known != none ? kernels_[known]
                         : define_kernel(kernel, name, multiprocessors, shape, key);
  }

  std::uint32_t copy(std::uint32_t direction, std::uint32_t source, std::uint32_t target,
                     std::uint32_t on) {
    return transfer(work_kind::copy, direction_of(direction), memory_of(source, target), on);
  }

  std::uint32_t memset(std::uint32_t memory, std::uint32_t on) {
    return transfer(work_kind::memset, "memset", memory_of(memory, memory), on);
  }

  std::uint32_t whole_graph(std::uint32_t on) {
    const std::uint64_t key = hash_of(0, {on});
    if (transfers_.get(key) == none) {
      work_record work;
      work.name = work.detail = defined_.text("[whole graph]");
      work.device = device(on).id;
      work.whole_graph = true;
      transfers_.set(key, define(work));
    }
    return transfers_.get(key);
  }

 private:
  struct name_entry {
    std::string text;
    std::uint32_t configurations = 0, checked_at = 0;
    bool launches = false;
  };
  struct recent_name {
    const char* address = nullptr;
    std::uint32_t name = 0;
  };

  static std::uint64_t hash_of(std::uint64_t hash, std::initializer_list<std::uint32_t> values) {
    for (const std::uint32_t value : values) hash = (hash ^ hash >> 31U ^ value) * golden_ratio;
    return hash;
  }

  static std::uint32_t cluster_size(const cupti::kernel_record& kernel) {
    return kernel.cluster[0] * kernel.cluster[1] * kernel.cluster[2];
  }

  const device_record& device(std::uint32_t id) {
    constexpr std::uint32_t most = 1024;
    id = std::min(id, most);
    if (id >= devices_.size()) devices_.resize(id + 1);
    device_record& known = devices_[id];
    if (!known.name.empty()) return known;
    known = describe_device(driver_, id);
    defined_.add(&batch::devices, known);
    return known;
  }

  std::uint32_t define(const work_record& work) {
    defined_.add(&batch::works, work);
    return works_++;
  }

  std::uint32_t name_of(const cupti::kernel_record& kernel) {
    std::uint32_t name = none;
    if (facts_.names.records_may_be_stale())
      name = facts_.names.find(kernel.correlation, kernel.node);
    if (name == none) name = name_at(kernel.name);
    if (name >= names_.size()) names_.resize(name + 1);
    name_entry& entry = names_[name];
    if (entry.text.empty()) entry.text = facts_.names.text_of(name);
    const std::uint32_t generation = facts_.device_launches.generation();
    if (std::exchange(entry.checked_at, generation) != generation) {
      entry.launches = facts_.device_launches.launches(entry.text);
    }
    return name;
  }

  /// CUPTI owns the names and may use an address again for another one, so it is only a hint.
  std::uint32_t name_at(const char* address) {
    recent_name& hint = recent_names_[cu::number_of(address) * golden_ratio >> 56U];
    if (address == nullptr || hint.address != address || hint.name >= names_.size() ||
        names_[hint.name].text != address) {
      hint = {address, facts_.names.number_of(address)};
    }
    return hint.name;
  }

  /// The SMs of the kernel's green context; 0 if it has the whole device.
  std::uint32_t partition_of(const cupti::kernel_record& kernel) {
    if (kernel.context != last_context_ || last_partition_ == none) {
      last_context_ = kernel.context;
      last_partition_ = facts_.contexts.multiprocessors_of(kernel.context);
    }
    return last_partition_ < device(kernel.device).multiprocessors ? last_partition_ : 0;
  }

  const residency& residency_for(cupti::kernel_record kernel, std::uint64_t shape) {
    if (by_shape_.size() >= limit::configurations) {
      by_shape_ = {};
      shapes_.clear();
    }
    if (by_shape_.get(shape) == none) {
      kernel.cache_config = cupti::requested_cache_config(api_.version, kernel.cache_config);
      shapes_.push_back(residency_of(kernel, driver_));
      by_shape_.set(shape, size32(shapes_) - 1);
    }
    return shapes_[by_shape_.get(shape)];
  }

  /// A record has 0 per thread for arrays and spills. Its total is for all resident threads, and
  /// includes a reserve of the driver's: the least of any kernel, or else what an H200 has.
  std::uint32_t local_bytes_of(const cupti::kernel_record& kernel, const device_record& on) {
    constexpr std::uint64_t usual_reserve = 576, largest_reserve = 1023;
    const std::uint64_t threads = std::uint64_t{on.multiprocessors} * on.resident_threads;
    if (kernel.local_per_thread != 0 || threads == 0) return kernel.local_per_thread;
    const std::uint64_t each = kernel.local_total_wide / threads;
    if (each < usual_reserve) return 0;
    least_local_ = std::min(least_local_, each);
    return low_half(each - (least_local_ <= largest_reserve ? least_local_ : usual_reserve));
  }

  kernel_work define_kernel(const cupti::kernel_record& kernel, std::uint32_t name,
                            std::uint32_t partition, std::uint64_t shape, std::uint64_t key) {
    const device_record& on = device(kernel.device);
    const residency& fit = residency_for(kernel, shape);
    const double threads = 1.0 * kernel.block[0] * kernel.block[1] * kernel.block[2];
    const double per_multiprocessor = fit.blocks != 0 ? fit.blocks : on.resident_threads / threads;
    const double unclustered =
        per_multiprocessor * (partition != 0 ? partition : on.multiprocessors);
    const std::uint32_t in_clusters = kernel.resident_clusters * cluster_size(kernel);
    const bool clusters_limit = in_clusters != 0 && in_clusters < unclustered;
    const double share = 1.0 * kernel.grid[0] * kernel.grid[1] * kernel.grid[2] /
                         (clusters_limit ? in_clusters : unclustered);
    const auto fill = static_cast<std::uint32_t>(share < 1 ? share * full_device : full_device);

    name_entry& entry = names_[name];
    const bool listed = entry.configurations < limit::configurations_per_kernel &&
                        kernels_.size() < limit::configurations;
    if (!listed) key = hash_of(0, {on.id, name, partition, entry.launches});
    if (by_key_.get(key) != none) return {kernels_[by_key_.get(key)].work, fill};
    work_record work;
    work.device = on.id;
    work.name = defined_.text(entry.text);
    work.detail = defined_.text(clusters_limit ? "clusters" : fit.limiter);
    work.multiprocessors = partition;
    work.launches_from_device = entry.launches;
    work.local_bytes = local_bytes_of(kernel, on);
    if (listed) {
      ++entry.configurations;
      work.grid = kernel.grid;
      work.block = kernel.block;
      work.registers = kernel.registers;
      work.static_shared = kernel.static_shared;
      work.dynamic_shared = kernel.dynamic_shared;
      work.resident_blocks = fit.blocks;
      work.blocks_in_clusters = clusters_limit ? in_clusters : 0;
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
      work.name = defined_.text(direction);
      work.detail = defined_.text(memory_names[memory]);
      work.device = device(on).id;
      transfers_.set(key, define(work));
    }
    return transfers_.get(key);
  }

  /// CUDA arrays count as device memory. Equal names share an address, which `transfer` relies on.
  static const char* direction_of(std::uint32_t kind) {
    static constexpr std::array names{"unknown", "HtoD", "DtoH", "DtoD", "HtoH", "PtoP"};
    constexpr std::array<std::size_t, 11> name_index{0, 1, 2, 1, 2, 3, 3, 3, 3, 4, 5};
    return names[kind < name_index.size() ? name_index[kind] : 0];
  }

  const driver_api& driver_;
  const cupti_api& api_;
  kernel_facts& facts_;
  definitions& defined_;
  vector<device_record> devices_;
  vector<name_entry> names_;
  std::array<recent_name, 256> recent_names_{};
  std::uint32_t last_context_ = 0, last_partition_ = none;
  vector<residency> shapes_;
  vector<kernel_work> kernels_;
  index_map by_shape_, by_key_, transfers_;  // by 64-bit hashes, too wide to collide in practice
  std::uint64_t least_local_ = UINT64_MAX;
  std::uint32_t works_ = 0;
};

BUSYTIME_END_DETAIL
