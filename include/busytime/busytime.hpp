// The whole library: scopes, results, the writers and the engine. One file in a program must
// include it; any number may.
#pragma once

#include "results.hpp"

#ifdef __CUDA_ARCH__
#include "report/write_declarations.hpp"
#else
#include "report/write.hpp"
#ifndef BUSYTIME_DISABLE
#include "detail/engine/entry.hpp"
#endif
#endif

BUSYTIME_BEGIN_API

/// Prints `collect()` to stderr; prints nothing when busytime is switched off.
inline status print() {
  if (detail::running_engine() == nullptr) return {};
  return print(collect(), stderr);
}

BUSYTIME_END_API
