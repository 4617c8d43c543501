// Kernels that keep the GPU busy but use it badly, each with its remedy. All run on `stream()`.
#pragma once

#include "cuda.hpp"

namespace gpu {

/// The same arithmetic on a million values, in blocks of `threads`.
void polish(unsigned threads);

/// Adds up 512 values per thread, which are first stored in a local array or else not.
void sum_window(bool in_local_array);

/// Reads `gathered_bytes`, one float of each 128 bytes or else all in a row.
void gather(bool strided);
inline constexpr double gathered_bytes = 16 * 32 * 1024 * 1024;

}  // namespace gpu
