// busytime-run --job without a GPU: the programs' step "inject" stands in for the driver.
#include "run.hpp"
#include "support/reports.hpp"

using Catch::Matchers::ContainsSubstring;

TEST_CASE("--job gives one report for all processes, and names the rank that left none") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"--job", folder / "job.json", "--job", folder / "job.html", "sh", "-c",
                    R"(export WORLD_SIZE=4 TORCHELASTIC_RUN_ID=a
          for rank in 0 1 2; do RANK=$rank "$0" inject scope=step pop; done
          unset WORLD_SIZE; "$0" inject; exit 3)",
                    support::sibling("tools_with_scopes")});
  CAPTURE(result);
  CHECK(result.status == 3);
  CHECK(folder.names() == std::vector<std::string>{"job.html", "job.json"});
  CHECK(support::row(support::read_json(folder / "job.json"), {"step"})["ranks"] == 3);
  CHECK(result.err.rfind("busytime:") == 0);
  CHECK_THAT(result.err,
             ContainsSubstring("4 ranks; 1 missing") && ContainsSubstring("no report from rank 3"));
}

TEST_CASE("--job is refused before the run if its report could not be right") {
  const support::scratch folder;
  const support::child_result ending = busytime_run({"--job", folder / "job.csv", "echo", "ran"});
  CHECK_THAT(ending.err, ContainsSubstring("use .txt, .json or .html"));
  const support::child_result inside =
      busytime_run({"--job", folder / "job.txt", "echo", "ran"},
                   {"OMPI_COMM_WORLD_RANK=1", "OMPI_COMM_WORLD_SIZE=2"});
  CHECK_THAT(inside.err, ContainsSubstring("--job goes before mpirun"));
  CHECK(ending.out + inside.out == "");  // NOLINT(readability-container-size-empty)
  CHECK(folder.names().empty());
}
