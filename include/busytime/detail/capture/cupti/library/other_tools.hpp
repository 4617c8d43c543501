// Tells when CUPTI belongs to another tool.
#pragma once

#include <string>

#include "../../../options/environment.hpp"

BUSYTIME_BEGIN_DETAIL

/// What CUDA_INJECTION64_PATH names while busytime waits for cuInit; see engine/start/starter.hpp.
inline constexpr const char* init_hook_name = "libbusytime-init-hook.so";

/// The library that CUDA's or NVTX's injection variable names. Some sites set "none" for no tool.
inline std::string injected_library(const char* variable) {
  const std::string value = environment(variable);
  return value == "none" ? "" : value;
}

inline bool is_own_library(const std::string& injected) {
  return injected == init_hook_name || injected == injected_options().library;
}

/// The profiler or debugger that this process runs under, if any. Asking CUPTI is not enough:
/// before CUDA is initialised it would let us in, and the tool would then get nothing.
inline std::string other_tool() {
  const std::string injected = injected_library("CUDA_INJECTION64_PATH");
  if (!environment("NSYS_PROFILING_SESSION_ID").empty()) return "Nsight Systems";
  if (!environment("NV_SANITIZER_INJECTION_PORT_BASE").empty()) return "compute-sanitizer";
  if (!environment("NV_NSIGHT_INJECTION_PORT_BASE").empty()) return "Nsight Compute (ncu)";
  if (debugger_name().rfind("cuda-gdb", 0) == 0) return "cuda-gdb";
  return is_own_library(injected) ? "" : injected;
}

BUSYTIME_END_DETAIL
