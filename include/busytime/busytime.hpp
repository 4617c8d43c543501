// All of the library: results.hpp and the engine. One file in a program must include it; any
// number may. With busytime::compiled it holds declarations only.
#pragma once

#include "report/write.hpp"
#include "results.hpp"

#if !defined(BUSYTIME_DECLARATIONS_ONLY) && !defined(BUSYTIME_DISABLE)
#include "detail/api/c_functions.hpp"
#include "detail/engine/entry.hpp"
#endif
