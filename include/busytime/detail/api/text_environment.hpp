// The text options of `busytime::print()` and `busytime_print()`.
#pragma once

#include "../../options.hpp"
#include "../engine/settings.hpp"

BUSYTIME_BEGIN_DETAIL

/// A bad value in the environment was named when tracing began, so it is not named again.
inline text_options text_options_of_environment() { return settings_reader{options{}}.values.text; }

BUSYTIME_END_DETAIL
