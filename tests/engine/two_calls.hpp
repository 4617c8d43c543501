// A small program, and what it must give with and without CUPTI.
#pragma once

#include "rig.hpp"

namespace rig {

/// Two calls of 9 us, around a pause. Allocates nothing itself.
inline std::array<busytime::ticket, 2> two_calls() {
  std::array<busytime::ticket, 2> tickets;
  CUstream stream = nullptr;
  for (busytime::ticket& ticket : tickets) {
    busytime::scope call{"call", stream};
    fake::kernel({2us, fake::fate::delivered, stream, "a kernel with a long name"});
    {
      BUSYTIME_SCOPE("part");
      fake::fill({3us, fake::fate::delivered, stream}, 64);
      fake::kernel({4us, fake::fate::delivered, stream});
    }
    ticket = call.stop();
    stream = fake::create_stream();
    busytime::name_stream(stream, "second");
    busytime::pause();
    busytime::resume();
  }
  return tickets;
}

inline void check_traced() {
  CHECK(ns(two_calls()[1].get().busy) == 9000);
  CHECK(ns(row(busytime::collect(), "call").busy) == 18000);
}

inline void check_fall_back_to_events(const std::string& reason) {
  const busytime::measurement result = two_calls()[0].get();
  const busytime::report report = busytime::collect();
  CHECK(report.source == busytime::source::events);
  CHECK_THAT(report.reason, ContainsSubstring(reason));
  CHECK_THAT(result.reason, ContainsSubstring(reason));
  CHECK(ns(result.busy) == -1);
  CHECK(ns(result.elapsed) >= 9000);
  CHECK(ns(row(report, "call").busy) == -1);
  CHECK(row(report, "call").elapsed_calls == 2);
}

}  // namespace rig
