// Sampled records: what a sampler measured over a stretch of time, knowing nothing of scopes.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// What takes samples. Each can be missing or fail without the others.
enum class sampler : std::uint8_t { counters, energy, host, unified_memory };

/// What a sample measures. An *amount* is the total over the sample, and a *level* its mean.
enum class counter : std::uint8_t {
  // Of `sampler::counters`.
  dram_read,      ///< amount: bytes
  dram_write,     ///< amount: bytes
  dram_capacity,  ///< amount: the bytes that the DRAM could have moved at its peak bandwidth
  sm_active,      ///< level: the millionths of all SMs' cycles in which they held a warp
  occupancy,      ///< level: the millionths of all SMs' warp slots that were in use
  issue,          ///< level: the millionths of all SMs' issue slots that were used
  tensor,         ///< level: the millionths of all SMs' cycles in which the tensor pipe was active
  dram,           ///< level: the millionths of the DRAM's peak bandwidth, where bytes are unknown
  // Of `sampler::energy`.
  energy,      ///< amount: microjoules
  clock,       ///< level: the SMs' clock in hertz
  full_clock,  ///< level: what that would be unthrottled
  throttled,   ///< amount: nanoseconds; `text` is the main reason, such as "power"
  // Of `sampler::host`. All are amounts in nanoseconds.
  computing,
  waiting_for_cpu,
  system_call,  ///< `text` is its name
  // Of `sampler::unified_memory`. Each record is one event. A migration's `text` is a
  // `paging_cause`.
  to_device,        ///< amount: bytes
  to_host,          ///< amount: bytes
  between_devices,  ///< amount: bytes
  gpu_fault,        ///< amount: groups
  cpu_fault,
  thrashing,
};

enum class paging_cause : std::uint8_t {
  unknown,
  user,
  coherence,
  speculation,
  eviction,
  counters
};

constexpr bool is_migration(counter what) {
  return what >= counter::to_device && what <= counter::between_devices;
}

/// Counters go by name in recordings.
inline constexpr std::array counter_words{
    "dram_read", "dram_write",      "dram_capacity", "sm_active",
    "occupancy", "issue",           "tensor",        "dram",
    "energy",    "clock",           "full_clock",    "throttled",
    "computing", "waiting_for_cpu", "system_call",   "to_device",
    "to_host",   "between_devices", "gpu_fault",     "cpu_fault",
    "thrashing"};
static_assert(counter_words.size() == static_cast<std::size_t>(counter::thrashing) + 1);
/// Unified memory tells of no progress, and so has no word.
inline constexpr std::array sampler_words{"counters", "energy", "host"};

constexpr sampler sampler_of(counter what) {
  if (what < counter::energy) return sampler::counters;
  if (what < counter::computing) return sampler::energy;
  return what < counter::to_device ? sampler::host : sampler::unified_memory;
}

/// One counter from `start` to `end`. The records of one sample have the same times and follow one
/// another in one batch. A sampler's samples of one subject come in order of time and don't
/// overlap; time between them is unmeasured. A counter that could not be read is left out. The
/// events of unified memory are of `every_subject`, and come in any order.
struct sample_record {
  nanoseconds start, end;
  std::uint64_t value;
  std::uint32_t subject;  ///< a device's CUDA ordinal; for `sampler::host`, a thread's number
  std::uint32_t text;     ///< for the counters that have one; else 0
  counter what;
};

/// In `sampler_record::subject`.
inline constexpr std::uint32_t every_subject = UINT32_MAX;

/// A sampler's progress. It holds from the end of its batch until the next for the same subject.
/// Before its first, a sampler that was asked for is taken to be starting.
struct sampler_record {
  sampler kind = sampler::counters;
  std::uint32_t subject = every_subject;
  /// No later sample will begin before this. A sample says the same of its own end, so this is
  /// needed only when time passes without one. `never` if the sampler is missing or has failed.
  nanoseconds delivered = 0;
  /// Why it has no samples, or lacks some, and what the user can do; empty while all is well.
  std::string trouble{};
};

BUSYTIME_END_DETAIL
