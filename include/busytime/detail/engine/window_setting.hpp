#pragma once
#include "../options/window_setting.hpp"
