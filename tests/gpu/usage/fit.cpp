// Counters for short scopes, and the finding that needs them.
#include "../rig/misuses.hpp"
#include "fixture.hpp"

namespace gpu {

TEST_CASE("short phases get figures near the truth or none, and the interval that would fit",
          "[counters]") {
  begin_test();
  skip_if_withheld(&busytime::usage_sources::counters,
                   {"may not read", "another process", "needs CUPTI 12.6", "no metric names"});
  gather(true);
  synchronize();
  busytime::reset();
  constexpr int frames = 60, reads = 9;
  for (int frame = 0; frame < frames; ++frame) {
    {
      BUSYTIME_SCOPE("read");
      for (int i = 0; i < reads; ++i) gather(false);
    }
    {
      BUSYTIME_SCOPE("brief");
      occupy(1, 500us);
    }
    BUSYTIME_SCOPE("rest");
    occupy(1, 1700us);
  }
  synchronize();
  const busytime::report report = busytime::collect();
  std::puts(busytime::to_text(report).c_str());
  CHECK_FALSE(row_of(report, "brief").counters.has_value());
  CHECK_THAT(row_of(report, "brief").usage_reason, has("BUSYTIME_COUNTERS_INTERVAL_US=50 "));
  const double truth = gathered_bytes * frames * reads;
  for (const char* name : {"read", "rest"}) {
    const busytime::scope_row& row = row_of(report, name);
    INFO(name << ": " << row.usage_reason);
    CHECK_FALSE((row.energy && row.energy->joules));
    if (row.counters && row.counters->dram_read_bytes) {
      const double share = value(row.counters->dram_read_bytes) / truth;
      CHECK(share == (row.path[0] == "read" ? within{1, 0.5} : within{0, 0.01}));
    } else {
      CHECK_THAT(row.usage_reason, has("would fit"));
    }
  }
}

TEST_CASE("a strided read is found by the bytes that it moves beyond those declared",
          "[counters]") {
  begin_test();
  skip_if_withheld(&busytime::usage_sources::counters,
                   {"may not read", "another process", "needs CUPTI 12.6", "no metric names"});
  const auto run = [](bool strided) {
    gather(strided);
    synchronize();
    busytime::reset();
    for (int i = 0; i < 20; ++i) {
      busytime::scope read{"read"};
      gather(strided);
      read.add_work({gathered_bytes, 0});
    }
    synchronize();
    return busytime::collect();
  };
  const busytime::report strided = run(true), in_a_row = run(false);
  std::puts(busytime::to_text(strided).c_str());
  CHECK(in_a_row.findings.empty());
  REQUIRE(strided.findings.size() == 1);
  CHECK(strided.findings[0].kind == "excess_traffic");
  CHECK_THAT(strided.findings[0].command, has("gather_kernel"));
  const busytime::duration gain = *row_of(strided, "read").busy - *row_of(in_a_row, "read").busy;
  CHECK(strided.findings[0].at_stake / gain == within{1, 0.25});
}

}  // namespace gpu
