// Included ahead of a source, this makes the headers pass for those of release 99.0.
#pragma once

#include <busytime/version.hpp>

#undef BUSYTIME_VERSION_MAJOR
#undef BUSYTIME_VERSION_MINOR
#undef BUSYTIME_RELEASE
#define BUSYTIME_VERSION_MAJOR 99
#define BUSYTIME_VERSION_MINOR 0
#define BUSYTIME_RELEASE v99_0
