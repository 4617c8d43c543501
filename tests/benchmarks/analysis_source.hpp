// What the loads of the analysis benchmark have in common.
#pragma once

#include <functional>

#include "../analysis/record_writer.hpp"

namespace sim {

/// Gives one batch after another, and is not timed.
using source = std::function<batch()>;

constexpr std::uint32_t batch_size = 4000;  // about what a CUPTI buffer of 1 MB holds

}  // namespace sim
