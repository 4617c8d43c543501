#pragma once

#include "../../../report/report.hpp"
#include "summary_book.hpp"
#include "unrecorded.hpp"

BUSYTIME_BEGIN_DETAIL

/// What has been gathered since the last reset, apart from the totals of calls.
struct period {
  nanoseconds reset_at = -never;
  summary_book summaries;
  losses lost;
  unrecorded_list unrecorded;
  std::uint64_t unanswered = 0;  ///< kernel launches that never got a record
  std::uint64_t orphans = 0;     ///< records that came when their launch had been let go
  bool warned_of_old_graph = false, warned_of_tickets = false;
};

BUSYTIME_END_DETAIL
