// The remedies in the words of the program's framework, which its kernels' names give away.
#pragma once

#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Those that begin with a space follow a general remedy.
struct framework_words {
  const char *launches, *overhead, *waits, *allocation, *pinning, *products, *layout;
  bool is_jax = false;
};

/// JAX waits for a host function and not in a CUDA call, so only a stack tells that from host work.
BUSYTIME_COLD bool is_wait_of_jax(std::string_view callee) {
  callee.remove_prefix(callee.rfind('.') + 1);
  for (const char* name :
       {"__float__", "__int__", "__bool__", "__index__", "__array__", "__str__", "__repr__",
        "__format__", "item", "concrete_or_error", "tolist", "block_until_ready", "device_get"}) {
    if (callee == name) return true;
  }
  return false;
}

BUSYTIME_COLD framework_words words_for(const report& result, const run_facts& run) {
  framework_words words{
      "",
      "",
      "",
      "Allocate once and reuse the memory, or use cudaMallocAsync and raise the pool's "
      "cudaMemPoolAttrReleaseThreshold. Give a library such as Thrust a caching allocator.",
      "Pin the buffer (cudaMallocHost or cudaHostRegister), so that cudaMemcpyAsync is faster and "
      "does not block.",
      " In cuBLAS, set the math mode CUBLAS_TF32_TENSOR_OP_MATH.",
      ""};
  if (!run.python) return words;
  bool compiled = false, xla = false, cupy = false, torch = false;
  for (const kernel_row& kernel : result.kernels) {
    compiled |= starts_with(kernel.name, "triton_");
    torch |= contains(kernel.name, "at::native");
    xla |= contains(kernel.name, "_fusion") || starts_with(kernel.name, "wrapped_");
    cupy |= starts_with(kernel.name, "cupy");
  }
  words.allocation = "Let the framework's allocator reuse its memory, and keep shapes steady.";
  if (xla && !torch) {
    words.is_jax = true;
    words.launches = " In JAX, put the whole step or loop under jax.jit.";
    words.overhead = " If it is JAX's own overhead, put more under one jax.jit.";
    words.waits = " In JAX, float(), numpy.asarray() and block_until_ready() all wait.";
    words.pinning = "Keep the arrays on the device, and move them once with jax.device_put.";
    words.products = " In JAX, do not ask for the precision \"highest\".";
    return words;
  }
  if (cupy && !torch) {
    words.launches = " In CuPy, see cupy.fuse and Stream.begin_capture.";
    words.waits = " In CuPy, .get(), float() and a test of an array's value all wait.";
    words.pinning = "Pin the buffer and copy asynchronously: in CuPy, cupyx.empty_pinned.";
    words.products = " In CuPy, set CUPY_TF32=1.";
    return words;
  }
  if (!compiled) {
    words.launches = " In PyTorch, see torch.compile, torch.cuda.graph and the foreach operations.";
    words.overhead =
        " If it is the framework's own overhead, use larger batches, torch.compile or a CUDA "
        "graph.";
  } else if (run.model == nullptr || !run.model->has_graphs) {
    words.launches = words.overhead =
        " The model is compiled, but launches kernel by kernel: try mode=\"reduce-overhead\".";
  }
  words.waits =
      " In PyTorch, .item(), .cpu(), a test of a tensor's value and a .to() without "
      "non_blocking=True all wait.";
  words.allocation =
      "Let the framework's allocator reuse its memory: call no empty_cache() in the loop, and keep "
      "shapes and peak memory steady.";
  words.pinning =
      "Pin the buffer and copy asynchronously: in PyTorch, pin_memory() and non_blocking=True.";
  words.products =
      " In PyTorch, use torch.set_float32_matmul_precision(\"high\") or torch.autocast.";
  words.layout = " In PyTorch, give the model and its input memory_format=torch.channels_last.";
  return words;
}

}  // namespace output
BUSYTIME_END_DETAIL
