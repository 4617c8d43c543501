// The domains of the scopes that a framework makes, and that are not the program's own.
#pragma once

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

inline constexpr const char* pytorch_domain = "PyTorch";
inline constexpr const char* xla_domain = "TSL";  ///< XLA's own name for it

BUSYTIME_END_DETAIL
