#include <algorithm>
#include <numeric>
#include <sstream>

#include "mpirun.hpp"
#include "support/reports.hpp"

TEST_CASE("four ranks' busy times reduce to what their kernels measured themselves") {
  const support::scratch folder;
  const support::child_result result = mpirun("mpi_timed_job", {"gpu", folder / "job.json"},
                                              {"BUSYTIME_REPORT=" + folder / "run.%r.json"});
  CAPTURE(result);
  std::vector<double> truth(4);
  std::istringstream lines{result.out};
  for (std::size_t rank = 0; lines >> rank;) lines >> truth.at(rank);
  REQUIRE(*std::min_element(truth.begin(), truth.end()) > 0);
  const auto near = [](double time) { return Approx(time).epsilon(0).margin(1500 + time * 0.005); };
  const double mean = std::accumulate(truth.begin(), truth.end(), 0.0) / 4;

  const nlohmann::json job = support::read_json(folder / "job.json");
  const nlohmann::json step = support::row(job, {"step"});
  REQUIRE(job["traced_ranks"] == 4);
  CHECK(job["incomplete_ranks"] == 0);
  CHECK(step["operations"]["mean"] == 1);
  CHECK(step["busy"]["min_ns"].get<double>() ==
        near(*std::min_element(truth.begin(), truth.end())));
  CHECK(step["busy"]["mean_ns"].get<double>() == near(mean));
  CHECK(step["busy"]["max_ns"].get<double>() == near(truth[2]));
  CHECK(step["balance"]["basis"] == "busy");
  CHECK(step["balance"]["slowest_rank"] == 2);
  CHECK(step["balance"]["imbalance"].get<double>() == Approx(truth[2] / mean).epsilon(0.01));
  CHECK(support::row(job, {"step", "halo"})["ranks"] == 2);
  for (std::size_t rank = 0; rank < 4; ++rank) {
    const nlohmann::json own =
        support::read_json(folder / ("run." + std::to_string(rank) + ".json"));
    CHECK(support::row(own, {"step"})["busy_ns"].get<double>() == near(truth[rank]));
  }
}
