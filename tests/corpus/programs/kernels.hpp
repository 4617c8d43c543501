// The corpus's kernels. The times are those of an H100.
#pragma once

#include <cuda_runtime_api.h>

namespace corpus {

inline constexpr int threads_per_block = 256;
/// As many as 132 SMs hold at once.
inline constexpr int full_grid = 132 * 8;
/// One per thread of a full grid.
inline constexpr int cells = full_grid * threads_per_block;

/// One Jacobi sweep, bound by memory: about 55 us for 2^24 points, and 2 us for 2^16.
void relax(cudaStream_t stream, const float* from, float* to, int size);

/// Integrates an equation per cell, bound by arithmetic: about 10 ns per substep for `cells` cells.
void react(cudaStream_t stream, float* state, int substeps, int size = cells,
           int blocks = full_grid);

/// Adds the sum of squares to `*sum`.
void norm(cudaStream_t stream, const float* values, int size, float* sum, int blocks);

/// One kernel in two builds: as PTX alone, which the driver must compile, and as machine code.
void equation_of_state_ptx(cudaStream_t stream, float* state);
void equation_of_state_native(cudaStream_t stream, float* state);

}  // namespace corpus
