// The whole library: scopes, results, the writers and the engine. One file in a program must
// include it; any number may. With busytime::compiled it holds declarations only.
#pragma once

#include "report/write.hpp"
#include "results.hpp"

#if !defined(BUSYTIME_DECLARATIONS_ONLY) && !defined(BUSYTIME_DISABLE)
#include "detail/api/c_functions.hpp"
#include "detail/api/text_environment.hpp"
#include "detail/engine/entry.hpp"
#endif

BUSYTIME_BEGIN_API

#if defined(BUSYTIME_DECLARATIONS_ONLY) && !defined(BUSYTIME_DISABLE)

using detail::compiled::collected::print;  // NOLINT(misc-unused-using-decls)

#elif defined(BUSYTIME_DISABLE)

inline status print() { return {}; }

#else

/// Prints `collect()` to stderr, with the `text_options` that the environment sets. Prints nothing
/// when busytime is switched off.
inline status print() {
  if (detail::running_engine() == nullptr) return {};
  return print(collect(), detail::text_options_of_environment(), stderr);
}

#endif

BUSYTIME_END_API
