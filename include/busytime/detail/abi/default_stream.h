/* Stream 0 is the legacy or the per-thread default stream, by each C or C++ file's flags. */
#pragma once

#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(__CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define BUSYTIME_DEFAULT_STREAM 2 /* cudaStreamPerThread */
#else
#define BUSYTIME_DEFAULT_STREAM 1 /* cudaStreamLegacy */
#endif
