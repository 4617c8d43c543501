// What a run would gain if a part of it were faster.
#pragma once

#include <optional>

#include "../duration.hpp"

BUSYTIME_BEGIN

/// Estimates for a scope or a kernel, from a replay of the run's dependencies without busytime's
/// own cost. A scope stands for its GPU work and for its time on the host.
struct what_if_figures {
  duration critical{};  ///< its time on the critical path, out of `report::untraced`
  /// How much sooner the run would end if it were twice as fast; at most half of `critical`. Absent
  /// where many others have more of the critical path.
  std::optional<duration> gain;
};

BUSYTIME_END
