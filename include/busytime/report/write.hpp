// The functions of output.hpp, with writers of this file's own, so that they need no engine.
#pragma once

#include "../detail/formats/own_writers.hpp"
#include "output.hpp"

BUSYTIME_BEGIN_DETAIL

own_writers writers_of(this_file);

BUSYTIME_END_DETAIL
