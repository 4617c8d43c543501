// Compiled with the toolkit's headers.
#define BUSYTIME_CUPTI_DIR "/from/cmake"
#include <busytime/detail/capture/cupti/activity/occupancy.hpp>
#include <busytime/detail/capture/cupti/library/search.hpp>
#include <busytime/detail/capture/scopes/nvtx_output.hpp>
