// How many of a kernel's blocks fit on an SM, by the toolkit's own calculator.
#pragma once

#include <climits>
#include <string>

#include "../library/cupti_abi.hpp"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#define BUSYTIME_HAS_OCCUPANCY
#endif

BUSYTIME_BEGIN_DETAIL

struct residency {
  std::uint32_t blocks;  ///< 0 if unknown
  std::string limiter;   ///< or why it is unknown
};

/// Weak, so that it exists if any file of the module found the header, in whatever link order.
[[gnu::weak, gnu::visibility("hidden")]] extern residency (*const linked_calculator)(
    const cupti::kernel_record&, const driver_api&);

#ifdef BUSYTIME_HAS_OCCUPANCY

inline residency calculate_residency(const cupti::kernel_record& kernel, const driver_api& driver) {
  const auto count = [&](cu::attribute which) { return driver.attribute(which, kernel.device); };
  const auto bytes = [&](cu::attribute which) { return static_cast<std::size_t>(count(which)); };
  cudaOccDeviceProp device;
  device.computeMajor = count(cu::capability_major);
  device.computeMinor = count(cu::capability_minor);
  device.maxThreadsPerBlock = count(cu::threads_per_block);
  device.maxThreadsPerMultiprocessor = count(cu::threads_per_multiprocessor);
  device.regsPerBlock = count(cu::registers_per_block);
  device.regsPerMultiprocessor = count(cu::registers_per_multiprocessor);
  device.warpSize = 32;
  device.sharedMemPerBlock = bytes(cu::shared_memory_per_block);
  device.sharedMemPerMultiprocessor = bytes(cu::shared_memory_per_multiprocessor);
  device.numSms = count(cu::multiprocessors);
  device.sharedMemPerBlockOptin = bytes(cu::shared_memory_opt_in);
  device.reservedSharedMemPerBlock = bytes(cu::reserved_shared_memory);

  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = INT_MAX;
  function.numRegs = kernel.registers;
  function.sharedSizeBytes = kernel.static_shared;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = kernel.dynamic_shared;
  function.numBlockBarriers = 1;

  cudaOccDeviceState state;
  state.cacheConfig = static_cast<cudaOccCacheConfig>(kernel.cache_config & 3U);  // as requested
  if (kernel.carveout_is_requested != 0) state.carveoutConfig = kernel.carveout;

  cudaOccResult result{};
  const auto threads = static_cast<int>(kernel.block[0] * kernel.block[1] * kernel.block[2]);
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads,
                                              kernel.dynamic_shared) != CUDA_OCC_SUCCESS ||
      result.activeBlocksPerMultiprocessor <= 0) {
    return {0, "cuda_occupancy.h does not know this device"};
  }
  residency found{static_cast<std::uint32_t>(result.activeBlocksPerMultiprocessor), {}};
  const auto mention = [&](int blocks, const char* name) {
    if (blocks != result.activeBlocksPerMultiprocessor) return;
    found.limiter.append(found.limiter.empty() ? "" : ", ").append(name);
  };
  mention(result.blockLimitWarps, "warps");
  mention(result.blockLimitRegs, "registers");
  mention(result.blockLimitSharedMem, "shared memory");
  mention(result.blockLimitBlocks, "blocks");
  return found;
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
residency (*const linked_calculator)(const cupti::kernel_record&,
                                     const driver_api&) = calculate_residency;

#endif

inline residency residency_of(const cupti::kernel_record& kernel, const driver_api& driver) {
  const auto* const calculator = if_linked(&linked_calculator);
  if (calculator == nullptr) return {0, "built without cuda_occupancy.h"};
  return (*calculator)(kernel, driver);
}

BUSYTIME_END_DETAIL
