#pragma once

#include <cuda_runtime_api.h>

namespace gpu {

/// `parent_kernel`, whose child runs for about 4 ms.
void launch_parent(cudaStream_t on);
/// A kernel of the same module that launches nothing.
void launch_childless(cudaStream_t on);
/// A kernel that launches `graph`. It must itself be in a graph.
void launch_graph_parent(cudaStream_t on, cudaGraphExec_t graph);

}  // namespace gpu
