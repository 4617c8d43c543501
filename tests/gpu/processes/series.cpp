#include "run.hpp"

namespace gpu {
namespace {

TEST_CASE("a series has each of 100000 steps right and once while the host is a full queue ahead",
          "[series]") {
  const std::string scopes = GENERATE("plain", "events");
  run done{{"series_of_steps", scopes}};
  CAPTURE(scopes, done.child.status, done.child.err);
  json& facts = done.facts;
  REQUIRE(facts["busy_us"].size() == 100000);
  std::size_t right = 0;
  double worst = 0;
  for (std::size_t i = 0; i < 100000; ++i) {
    const double busy = number(facts["busy_us"][i]), real = number(facts["real_us"][i]);
    right += busy == near(micros{real}, 1) ? 1U : 0U;
    worst = std::max(worst, std::abs(busy - real));
  }
  const double latency = median(facts["latency_us"].get<std::vector<double>>());
  std::printf(
      "%s: %zu within the tolerance, worst error %.2f us, %.0f in the loop, latency %.0f us\n",
      scopes.c_str(), right, worst, number(facts["in_loop"]), latency);
  CHECK(right == 100000);
  CHECK(number(facts["in_order"]) == 100000);
  CHECK(number(facts["complete"]) == 100000);
  CHECK(number(facts["lost"]) == 0);
  // A stream takes only so many event pairs at a time, so most of these calls have none.
  CHECK((number(facts["with_elapsed"]) > 0) == (scopes == "events"));
  CHECK(number(facts["with_elapsed"]) == number(done.row({"step"})["elapsed_calls"]));
  CHECK(number(facts["in_loop"]) > 90000);
  CHECK(number(facts["most_ahead"]) > 100);
  // A step waits for over 100 others of 30 us, and the report has the same latencies.
  CHECK(latency > 3000);
  CHECK(number(done.row({"step"})["latency_per_call"]["median_ns"]) / 1000 ==
        within{latency, latency / 100});
}

}  // namespace
}  // namespace gpu
