// The release number and the namespaces that keep two releases in one process apart.
#pragma once

#include <cstddef>  // the standard library's configuration

#define BUSYTIME_VERSION_MAJOR 0
#define BUSYTIME_VERSION_MINOR 3
#define BUSYTIME_VERSION_PATCH 0
#define BUSYTIME_VERSION "0.3.0"

#define BUSYTIME_QUOTE(words) #words
#define BUSYTIME_TEXT(macro) BUSYTIME_QUOTE(macro)
#define BUSYTIME_RELEASE_TEXT \
  BUSYTIME_TEXT(BUSYTIME_VERSION_MAJOR) "_" BUSYTIME_TEXT(BUSYTIME_VERSION_MINOR)

// The public structs hold strings and vectors, so each layout of those gets its own symbols.
#if defined(_LIBCPP_VERSION)
#define BUSYTIME_RELEASE v0_3_libcxx
#elif !_GLIBCXX_USE_CXX11_ABI
#define BUSYTIME_RELEASE v0_3_old_strings
#elif defined(_GLIBCXX_DEBUG)
#define BUSYTIME_RELEASE v0_3_debug
#else
#define BUSYTIME_RELEASE v0_3
#endif

// busytime::compiled defines BUSYTIME_COMPILED. And nvcc parses every file a second time for the
// device, where declarations are enough.
#if defined(BUSYTIME_COMPILED) || defined(__CUDA_ARCH__)
#define BUSYTIME_DECLARATIONS_ONLY
#endif

// For a function that such files only declare. The compiled engine's source has it emitted.
#ifndef BUSYTIME_DEFINITION
#define BUSYTIME_DEFINITION inline
#endif

// clang-format off
#define BUSYTIME_BEGIN namespace busytime { inline namespace BUSYTIME_RELEASE {
#define BUSYTIME_END }}

// Internals are hidden: no module borrows another's copy, and a plugin can still be unloaded.
#define BUSYTIME_BEGIN_DETAIL \
  BUSYTIME_BEGIN _Pragma("GCC visibility push(hidden)") namespace detail {
#define BUSYTIME_END_DETAIL } _Pragma("GCC visibility pop") BUSYTIME_END

// Whatever BUSYTIME_DISABLE changes gets other symbols, so both kinds of file link together.
#ifdef BUSYTIME_DISABLE
#define BUSYTIME_BEGIN_API BUSYTIME_BEGIN inline namespace disabled {
#else
#define BUSYTIME_BEGIN_API BUSYTIME_BEGIN inline namespace enabled {
#endif
#define BUSYTIME_END_API } BUSYTIME_END
// clang-format on
