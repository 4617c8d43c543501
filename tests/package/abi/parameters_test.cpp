// busytime reads a few arguments of driver calls by their offsets in CUPTI's parameter structs.
#include <cupti.h>
#include <busytime/detail/capture/cupti/callbacks/api_calls.hpp>
#include <busytime/detail/capture/driver.hpp>

#include "support/catch.hpp"

namespace cu = busytime::detail::cu;
using busytime::detail::profile_of;

#define CHECK_STREAM_OF(call) \
  CHECK(profile_of(#call).stream_at == int{offsetof(call##_params, hStream)})

TEST_CASE("each call's stream is read from where CUPTI puts it") {
  CHECK_STREAM_OF(cuLaunchKernel);
  CHECK_STREAM_OF(cuLaunchKernel_ptsz);
  CHECK_STREAM_OF(cuLaunchCooperativeKernel);
  CHECK_STREAM_OF(cuGraphLaunch);
  CHECK_STREAM_OF(cuGraphLaunch_ptsz);
  CHECK_STREAM_OF(cuMemcpyAsync);
  CHECK_STREAM_OF(cuMemcpyHtoDAsync_v2);
  CHECK_STREAM_OF(cuMemcpyHtoDAsync_v2_ptsz);
  CHECK_STREAM_OF(cuMemcpyDtoHAsync_v2);
  CHECK_STREAM_OF(cuMemcpyDtoDAsync_v2);
  CHECK_STREAM_OF(cuMemcpy2DAsync_v2);
  CHECK_STREAM_OF(cuMemcpy3DAsync_v2);
  CHECK_STREAM_OF(cuMemcpyPeerAsync);
  CHECK_STREAM_OF(cuMemsetD8Async);
  CHECK_STREAM_OF(cuMemsetD16Async);
  CHECK_STREAM_OF(cuMemsetD32Async);
  CHECK_STREAM_OF(cuMemsetD2D8Async);
  CHECK_STREAM_OF(cuMemsetD2D16Async);
  CHECK_STREAM_OF(cuMemsetD2D32Async);
  CHECK_STREAM_OF(cuMemcpyHtoAAsync_v2);
  CHECK_STREAM_OF(cuMemcpyAtoHAsync_v2);
  CHECK_STREAM_OF(cuMemcpy3DPeerAsync);
#if CUPTI_API_VERSION >= 26
  CHECK_STREAM_OF(cuMemcpyBatchAsync);
  CHECK_STREAM_OF(cuMemcpy3DBatchAsync);
#endif
#if CUPTI_API_VERSION >= 130000
  CHECK_STREAM_OF(cuMemcpyBatchAsync_v2);
  CHECK_STREAM_OF(cuMemcpyBatchAsync_v2_ptsz);
  CHECK_STREAM_OF(cuMemcpy3DBatchAsync_v2);
#endif
#if CUPTI_API_VERSION >= 130300
  CHECK_STREAM_OF(cuMemcpyWithAttributesAsync);
  CHECK_STREAM_OF(cuMemcpy3DWithAttributesAsync);
#endif
  CHECK_STREAM_OF(cuEventRecord);
  CHECK_STREAM_OF(cuEventRecordWithFlags);
  CHECK_STREAM_OF(cuStreamWaitEvent);
  CHECK_STREAM_OF(cuStreamDestroy_v2);
  CHECK_STREAM_OF(cuStreamSynchronize);
  CHECK(profile_of("cuMemAllocAsync_ptsz").memory.stream_at ==
        offsetof(cuMemAllocAsync_ptsz_params, hStream));
  CHECK(profile_of("cuMemAllocFromPoolAsync").memory.stream_at ==
        offsetof(cuMemAllocFromPoolAsync_params, hStream));
}

#define CHECK_SIZE_OF(call, member, count)                                 \
  CHECK(profile_of(#call).size.offset == offsetof(call##_params, member)); \
  CHECK(profile_of(#call).size.dimensions == (count))

TEST_CASE("each copy's and memset's size is read from where CUPTI puts it") {
  CHECK_SIZE_OF(cuMemcpy, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpy_ptds, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyAsync_ptsz, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyPeer, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyPeerAsync, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyHtoD_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyDtoHAsync_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyDtoD_v2_ptds, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyHtoA_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyAtoHAsync_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyDtoA_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyAtoD_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemcpyAtoA_v2, ByteCount, 1);
  CHECK_SIZE_OF(cuMemsetD8_v2, N, 1);
  CHECK_SIZE_OF(cuMemsetD32Async, N, 1);
  CHECK_SIZE_OF(cuMemsetD2D16Async, Width, 2);
#if CUPTI_API_VERSION >= 130000
  CHECK_SIZE_OF(cuMemcpyBatchAsync_v2, count, 1);
  CHECK_SIZE_OF(cuMemcpy3DBatchAsync_v2, numOps, 1);
#endif
  CHECK(profile_of("cuMemcpy2DAsync_v2").size.offset == offsetof(CUDA_MEMCPY2D, WidthInBytes));
  CHECK(profile_of("cuMemcpy3DPeer").size.offset == offsetof(CUDA_MEMCPY3D_PEER, WidthInBytes));

  CUDA_MEMCPY3D box{};
  const cuMemcpy3D_v2_params parameters{&box};
  box.WidthInBytes = box.Height = 4;
  CHECK_FALSE(profile_of("cuMemcpy3D_v2").size.is_some(&parameters));
  box.Depth = 1;
  CHECK(profile_of("cuMemcpy3D_v2").size.is_some(&parameters));
}

static_assert(cu::is_sticky(CUDA_ERROR_ILLEGAL_ADDRESS) && cu::is_sticky(CUDA_ERROR_ASSERT) &&
              cu::is_sticky(CUDA_ERROR_LAUNCH_FAILED) &&
              cu::is_sticky(CUDA_ERROR_MISALIGNED_ADDRESS) &&
              !cu::is_sticky(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));

TEST_CASE("the default streams have the driver's handles") {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  CHECK(cu::number_of(CU_STREAM_LEGACY) == cu::legacy_stream);
  CHECK(cu::number_of(CU_STREAM_PER_THREAD) == cu::per_thread_stream);
  // NOLINTEND(performance-no-int-to-ptr)
}

// The offsets that api_call_watcher.hpp assumes.
static_assert(offsetof(cuLaunchKernelEx_params, config) == 0);
static_assert(offsetof(CUlaunchConfig, hStream) == 32);
static_assert(offsetof(cuGraphLaunch_params, hGraph) == 0);
static_assert(offsetof(cuGraphExecUpdate_v2_params, hGraph) == sizeof(void*));
static_assert(offsetof(cuEventRecord_params, hEvent) == 0);
static_assert(offsetof(cuStreamWaitEvent_params, hEvent) == sizeof(void*));
static_assert(offsetof(cuLaunchKernel_params, f) == 0);
static_assert(offsetof(cuLaunchCooperativeKernel_params, f) == 0);
static_assert(offsetof(cuLaunchKernelEx_params, f) == sizeof(void*));
static_assert(offsetof(cuGreenCtxStreamCreate_params, phStream) == 0);
static_assert(offsetof(cuCtxWaitEvent_params, hEvent) == sizeof(void*));
static_assert(offsetof(cuCtxRecordEvent_params, hEvent) == sizeof(void*));
static_assert(offsetof(cuGreenCtxWaitEvent_params, hEvent) == sizeof(void*));
static_assert(offsetof(cuGreenCtxRecordEvent_params, hEvent) == sizeof(void*));

// Those of memory_watcher.hpp, in words.
#define WORD_IS(call, index, member) \
  static_assert(offsetof(call##_params, member) == (index) * sizeof(void*))
WORD_IS(cuMemAlloc_v2, 0, dptr);
WORD_IS(cuMemAlloc_v2, 1, bytesize);
WORD_IS(cuMemAllocPitch_v2, 0, dptr);
WORD_IS(cuMemAllocPitch_v2, 1, pPitch);
WORD_IS(cuMemAllocPitch_v2, 3, Height);
WORD_IS(cuMemAllocAsync, 0, dptr);
WORD_IS(cuMemAllocAsync, 1, bytesize);
WORD_IS(cuMemAllocFromPoolAsync, 0, dptr);
WORD_IS(cuMemAllocFromPoolAsync, 1, bytesize);
WORD_IS(cuMemFree_v2, 0, dptr);
WORD_IS(cuMemFreeAsync, 0, dptr);
WORD_IS(cuMemCreate, 0, handle);
WORD_IS(cuMemCreate, 1, size);
WORD_IS(cuMemCreate, 2, prop);
WORD_IS(cuMemRetainAllocationHandle, 0, handle);
WORD_IS(cuMemRetainAllocationHandle, 1, addr);
WORD_IS(cuMemRelease, 0, handle);
WORD_IS(cuMemMap, 0, ptr);
WORD_IS(cuMemMap, 1, size);
WORD_IS(cuMemMap, 3, handle);
WORD_IS(cuMemUnmap, 0, ptr);
WORD_IS(cuMemUnmap, 1, size);
