#pragma once

#include <chrono>

#include "version.hpp"

BUSYTIME_BEGIN

/// Milliseconds, the unit of cudaEventElapsedTime.
using duration = std::chrono::duration<double, std::milli>;

BUSYTIME_END
