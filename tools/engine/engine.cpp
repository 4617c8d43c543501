// The source of busytime::compiled: the header-only library, compiled once. The program's own files
// define BUSYTIME_COMPILED, which leaves out the definitions that this file provides.

// A project that has enabled only CUDA compiles this file with nvcc. It has no device code.
#ifndef __CUDA_ARCH__

#undef BUSYTIME_COMPILED
#define BUSYTIME_DEFINITION [[gnu::used]] inline

#include <busytime/busytime.hpp>
#include <busytime/detail/api/c_functions.hpp>
#include <busytime/replay.hpp>

template struct busytime::detail::queries<busytime::report>;

#endif
