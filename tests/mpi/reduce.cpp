#include <algorithm>
#include <numeric>
#include <sstream>

#include "mpirun.hpp"
#include "support/reports.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using paths = std::vector<std::vector<std::string>>;

/// One run of made_up_job.cpp serves all tests.
struct made_up_job {
  support::scratch folder;
  support::child_result result = mpirun("mpi_made_up_job", {folder.path()});
};

const made_up_job& run() {
  static const made_up_job once;
  return once;
}

json reduced(const std::string& name, int rank = 0) {
  return support::read_json(run().folder / (name + "." + std::to_string(rank) + ".json"));
}

std::string text_of(const std::string& name) {
  return support::read_file(run().folder / name + ".0.txt");
}

json spread(int ranks, double min_ms, double mean_ms, double max_ms, int min_rank, int max_rank) {
  return {{"ranks", ranks},         {"min_ns", min_ms * 1e6}, {"mean_ns", mean_ms * 1e6},
          {"max_ns", max_ms * 1e6}, {"min_rank", min_rank},   {"max_rank", max_rank}};
}

json balance(const char* basis, double imbalance, int slowest) {
  return {{"basis", basis}, {"imbalance", imbalance}, {"slowest_rank", slowest}};
}

}  // namespace

TEST_CASE("each figure has its min, mean and max, and the ranks at both ends") {
  const json step = support::row(reduced("same"), {"step"});
  CHECK(step["busy"] == spread(4, 1, 3, 6, 1, 2));
  CHECK(step["host"] == spread(4, 97, 98.5, 100, 3, 0));
  CHECK(step["calls"]["mean"] == 11.5);
  CHECK(step["operations"]["max"] == 20);
  CHECK(step["balance"] == balance("busy", 2, 2));
  double base = 0;
  for (const char* figure : {"self_busy", "sum", "span", "gaps", "delay", "shared", "elapsed"}) {
    base += 10;
    CHECK(step[figure] == spread(4, base, base + 1.5, base + 3, 0, 3));
  }
  CHECK_THAT(text_of("same"),
             ContainsSubstring("busy  1.00 ms  3.00 ms  6.00 ms      2.00        2"));
}

TEST_CASE("every rank gets the same result") {
  const std::string name =
      GENERATE("same", "different", "untraced", "names", "limited", "usage", "straggler");
  for (int rank = 1; rank < 4; ++rank) CHECK(reduced(name, rank) == reduced(name));
}

TEST_CASE("the ranks' files give the report that MPI gives") {
  const std::string name = GENERATE("same", "different", "untraced", "turns", "usage", "straggler");
  const support::scratch folder;
  std::vector<std::string> command{support::sibling("busytime-report"), "-o", folder / "job.json"};
  for (const char* rank : {".2", ".0", ".3", ".1"}) {
    command.push_back(run().folder / ("own." + name + rank + ".json"));
  }
  const support::child_result result = support::run_child(command);
  CAPTURE(name, result);
  CHECK(support::read_json(folder / "job.json") == reduced(name));
  const support::child_result again = support::run_child({command[0], folder / "job.json"});
  CHECK(again.out == text_of(name));
}

TEST_CASE("a straggler is named in every format, and the waiting for it is not busy") {
  const json job = reduced("straggler");
  CHECK(job.at("findings").size() == 1);
  CHECK(job["findings"][0].at("rank") == 2);
  CHECK(job["findings"][0].at("cause") == "host");
  CHECK(job.at("by_rank").at(1).at("other_rank_ns") == 80'000'000);
  CHECK(job.at("collectives").at(0).at("bus_bytes_per_second") == 1.5e9);
  CHECK(support::row(job, {"step"})["busy"] == spread(4, 120, 120, 120, 0, 0));
  CHECK(support::row(job, {"step"})["other_rank"] == spread(4, 0, 60, 80, 2, 0));
  CHECK_THAT(text_of("straggler"),
             ContainsSubstring("Rank 2 on <node> held up 3 other ranks for 40%"));
  const std::string page = support::read_file(run().folder / "straggler.0.html");
  CHECK_THAT(page,
             ContainsSubstring("Rank 2 on &lt;node> held up") && !ContainsSubstring("<node>"));
  CHECK_THAT(support::read_file(run().folder / "names.0.html"), !ContainsSubstring("</script>"));
}

TEST_CASE("ranks with different scopes give one tree, each row over the ranks that have it") {
  const json job = reduced("different");
  CHECK(support::paths_of(job) == paths{{"a"}, {"a", "x"}, {"a", "y"}, {"b"}, {"c"}, {"a/x"}});
  CHECK(support::row(job, {"a"})["busy"] == spread(2, 1, 2, 3, 1, 3));
  CHECK(support::row(job, {"a", "x"})["busy"] == spread(2, 1, 1, 1, 1, 1));
  CHECK(support::row(job, {"a/x"})["busy"] == spread(1, 5, 5, 5, 2, 2));
  CHECK(support::row(job, {"b"})["ranks"] == 2);
  CHECK(support::row(job, {"b"})["balance"]["slowest_rank"] == 2);
}

TEST_CASE("a figure that a rank lacks is left out of the spread, and never counts as 0") {
  const json job = reduced("untraced");
  const json step = support::row(job, {"step"});
  CHECK(step["busy"]["ranks"] == 3);
  CHECK(step["busy"]["min_ns"] == 1'000'000);
  CHECK(step["operations"]["ranks"] == 3);
  CHECK(step.at("elapsed").is_null());
  CHECK(support::row(reduced("same"), {"(unscoped)"}).at("host").is_null());
}

TEST_CASE("ranks are compared by a figure that they all have, and the report names it") {
  CHECK(support::row(reduced("untraced"), {"timed"})["balance"] == balance("elapsed", 2.5, 1));
  CHECK(support::row(reduced("untraced"), {"step"})["balance"]["basis"] == "host");
  CHECK(support::row(reduced("same"), {"step", "wait"})["balance"]["basis"] == "host");
}

TEST_CASE("ranks that traced unequal shares of their work are compared by their estimates") {
  const json step = support::row(reduced("turns"), {"step"});
  CHECK(step["busy"] == spread(4, 1, 3.75, 8, 3, 0));
  CHECK(step["estimated_busy"] == spread(4, 8, 8, 8, 0, 0));
  CHECK(step["balance"] == balance("estimated_busy", 1, 0));
  CHECK_THAT(text_of("turns"), ContainsSubstring("3 sampled") && ContainsSubstring("10  ~busy"));
}

TEST_CASE("the header says which ranks fell back, lost records or sampled") {
  CHECK_THAT(text_of("untraced"),
             ContainsSubstring("4 ranks; 1 without busy times; 1 incomplete; 1 sampled\n"
                               "  rank 2: CUPTI was not found\n"));
  CHECK(reduced("same").at("reason").is_null());
}

TEST_CASE("usage is reduced over the ranks that have it, and an estimate on one rank is marked") {
  const json step = support::row(reduced("usage"), {"step"});
  CHECK(step.at("counters_sm_active") == json{{"ranks", 3},
                                              {"min", 0.25},
                                              {"mean", 0.5},
                                              {"max", 0.75},
                                              {"min_rank", 1},
                                              {"max_rank", 3}});
  CHECK(step.at("energy_j").at("mean") == 200);
  CHECK(step.at("energy_estimate").at("max_rank") == 3);
  CHECK(step.at("throttled") == spread(3, 1, 2, 3, 1, 3));
  CHECK(step.at("memory_peak_bytes").at("max") == 8192);
  CHECK(step.at("work_bytes_per_second").at("ranks") == 1);
  CHECK_FALSE(step.contains("counters_tensor"));
  CHECK_THAT(text_of("usage"), ContainsSubstring("~200 J") && ContainsSubstring(" 50%"));
  CHECK_FALSE(support::row(reduced("same"), {"step"}).contains("energy_j"));
  CHECK_THAT(text_of("same"), !ContainsSubstring("usage"));
}

TEST_CASE("names stay text") {
  CHECK(support::paths_of(reduced("names")) == paths{{"\"a,b\"\n=1\t</script>"},
                                                     {"\x1b[31m\xef\xbf\xbd"},
                                                     {std::string{"nul\0l", 5}},
                                                     {"\xe6\x97\xa5" + std::string(300, 'x')}});
  const std::string text = text_of("names");
  CHECK_THAT(text, ContainsSubstring(R"(\x1b[31m\xff)"));
  CHECK(text.find_first_of(std::string{"\x1b\xff\t\0", 4}) == std::string::npos);
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 101);  // one wide letter
}

TEST_CASE("a split communicator gives its own ranks' figures and numbers") {
  CHECK(support::row(reduced("half", 0), {"step"})["busy"] == spread(2, 2, 4, 6, 0, 1));
  CHECK(support::row(reduced("half", 1), {"step"})["busy"] == spread(2, 1, 2, 3, 0, 1));
}

TEST_CASE("reports without scopes reduce to one without scopes") {
  CHECK(reduced("empty")["ranks"] == 4);
  CHECK(reduced("empty").at("scopes") == json::array());
}

TEST_CASE("paths beyond the lowest limit are left out, and the report says so") {
  CHECK(reduced("limited")["scopes"].size() == 100);
  CHECK(reduced("limited")["truncated"] == true);
  CHECK_THAT(text_of("limited"), ContainsSubstring("only the first 100 scopes"));
  CHECK(reduced("fitting")["scopes"].size() == 120);
  CHECK(reduced("fitting")["truncated"] == false);
  CHECK_THAT(text_of("fitting"), ContainsSubstring("left out: 100 scopes"));
}

// AddressSanitizer keeps freed memory out of use, so peak memory says nothing under it.
#ifndef __SANITIZE_ADDRESS__
TEST_CASE("more ranks with the same scopes need no more memory") {
  long for_two_ranks = 0;
  long for_two_more = 0;
  std::istringstream printed{run().result.out};
  printed >> for_two_ranks >> for_two_more;
  REQUIRE_FALSE(printed.fail());
  REQUIRE(for_two_ranks > 10'000);  // kilobytes; each rank's names are 10 MB
  CHECK(for_two_more < 5'000);
}
#endif

TEST_CASE("misuse is returned as an error") {
  CHECK_THAT(text_of("early"), ContainsSubstring("between MPI_Init and MPI_Finalize"));
  CHECK_THAT(text_of("late"), ContainsSubstring("between MPI_Init and MPI_Finalize"));
  CHECK_THAT(text_of("null"), ContainsSubstring("MPI_COMM_NULL"));
  CHECK_THAT(text_of("between"), ContainsSubstring("intercommunicator"));
  CHECK(reduced("null").at("scopes") == json::array());
  CHECK_THAT(run().result.out, ContainsSubstring("job.csv\": unknown ending"));
  CHECK_THAT(run().result.out, ContainsSubstring("job.json\": No such file"));
}

TEST_CASE("a running job's reduction agrees with its rank-named files") {
  const support::scratch folder;
  mpirun("mpi_timed_job", {"host", folder / "job.json"},
         {"BUSYTIME=events", "BUSYTIME_REPORT=" + folder / "run.%r.json"});
  std::vector<double> host;
  for (int rank = 0; rank < 4; ++rank) {
    const json own = support::read_json(folder / ("run." + std::to_string(rank) + ".json"));
    CHECK(own["rank"] == rank);
    host.push_back(support::row(own, {"step"})["host_ns"]);
  }
  const auto longest = std::max_element(host.begin(), host.end());
  const json job = support::read_json(folder / "job.json");
  const json step = support::row(job, {"step"});
  CHECK(host[2] >= 300e6);
  CHECK(step.at("busy").is_null());
  CHECK(step["host"]["max_ns"] == *longest);
  CHECK(step["host"]["mean_ns"].get<double>() ==
        Approx(std::accumulate(host.begin(), host.end(), 0.0) / 4));
  CHECK(step["balance"]["basis"] == "host");
  CHECK(step["balance"]["slowest_rank"] == longest - host.begin());
  CHECK(support::row(job, {"step", "halo"})["ranks"] == 2);
}
