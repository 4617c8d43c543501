// Capturing, instantiating and replaying CUDA graphs.
#pragma once

#include <busytime/scope.hpp>

#include "kernels.hpp"

namespace gpu {

using graph = std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)>;
using executable = std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)>;

inline graph empty_graph() {
  cudaGraph_t created = nullptr;
  ok(cudaGraphCreate(&created, 0));
  return {created, cudaGraphDestroy};
}

/// Captures what `work` launches. The capture ends even if it throws, for the tests that follow.
template <class Work>
graph capture(cudaStream_t on, Work work,
              cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGraph_t captured = nullptr;
  ok(cudaStreamBeginCapture(on, mode));
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(on, &captured);
    throw;
  }
  ok(cudaStreamEndCapture(on, &captured));
  return {captured, cudaGraphDestroy};
}

/// A graph of one kernel, in a scope and under a label that are both `name`.
inline graph capture_spin(const char* name, micros length, cudaStream_t on = stream()) {
  return capture(on, [&] {
    BUSYTIME_SCOPE(name);
    spin(on, length, name);
  });
}

/// "head" (20 us), then "left" (2 x 50 us) beside "right" (200 us), then 10 us labelled "tail" in
/// no scope of its own.
inline graph capture_fork() {
  return capture(stream(0), [] {
    {
      BUSYTIME_SCOPE("head");
      spin(stream(0), micros{20}, "head");
    }
    order(stream(0), stream(1));
    {
      BUSYTIME_SCOPE("left");
      spin(stream(0), micros{50}, "left");
      spin(stream(0), micros{50}, "left");
    }
    {
      BUSYTIME_SCOPE("right");
      spin(stream(1), micros{200}, "right");
    }
    order(stream(1), stream(0));
    spin(stream(0), micros{10}, "tail");
  });
}

inline cudaGraphNode_t only_node(const graph& of) {
  cudaGraphNode_t node = nullptr;
  std::size_t count = 1;
  ok(cudaGraphGetNodes(of.get(), &node, &count));
  return node;
}

struct conditional_node {
  cudaGraphConditionalHandle handle;
  cudaGraph_t body;
};

/// `after` may be null.
inline conditional_node add_conditional(const graph& parent, cudaGraphNode_t after,
                                        cudaGraphConditionalNodeType type, bool taken) {
  cudaGraphNodeParams node{};
  node.type = cudaGraphNodeTypeConditional;
  node.conditional.type = type;
  node.conditional.size = 1;
  ok(cudaGraphConditionalHandleCreate(&node.conditional.handle, parent.get(), taken ? 1 : 0,
                                      cudaGraphCondAssignDefault));
  cudaGraphNode_t added = nullptr;
  const std::size_t edges = after != nullptr ? 1 : 0;
#if CUDART_VERSION >= 13000
  ok(cudaGraphAddNode(&added, parent.get(), &after, nullptr, edges, &node));
#else
  ok(cudaGraphAddNode(&added, parent.get(), &after, edges, &node));
#endif
  return {node.conditional.handle, node.conditional.phGraph_out[0]};
}

/// A kernel in the scope "head", then a conditional node whose body is what `body` launches.
template <class Body>
graph conditional(cudaGraphConditionalNodeType type, bool taken, Body body) {
  graph parent = capture_spin("head", micros{50});
  auto [handle, inside] = add_conditional(parent, only_node(parent), type, taken);
  ok(cudaStreamBeginCaptureToGraph(stream(), inside, nullptr, nullptr, 0,
                                   cudaStreamCaptureModeGlobal));
  body(handle);
  ok(cudaStreamEndCapture(stream(), &inside));
  return parent;
}

inline executable instantiate(const graph& from) {
  cudaGraphExec_t created = nullptr;
  ok(cudaGraphInstantiate(&created, from.get(), 0));
  return {created, cudaGraphExecDestroy};
}

/// Launches it so many times, each in a scope, and waits for them.
inline void replay(const executable& what, int times, const char* name = "step") {
  for (int i = 0; i < times; ++i) {
    BUSYTIME_SCOPE(name);
    ok(cudaGraphLaunch(what.get(), stream()));
  }
  ok(cudaStreamSynchronize(stream()));
}

}  // namespace gpu
