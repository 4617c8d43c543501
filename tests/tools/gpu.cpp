#include <algorithm>

#include "run.hpp"
#include "support/reports.hpp"

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

TEST_CASE("an unmodified program's slow kernel, copies and API calls are listed") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"-o", folder / "run.json", support::sibling("tools_fill")});
  CAPTURE(result);
  REQUIRE(result.status == 0);
  CHECK(result.out == "1 2\n");
  const json report = support::read_json(folder / "run.json");
  CHECK(report["source"] == "cupti");
  CHECK(report["complete"] == true);

  const json& kernels = report["kernels"];
  REQUIRE(kernels.size() == 2);
  CHECK_THAT(kernels[0]["name"].get<std::string>(), ContainsSubstring("fill_with_one_thread"));
  CHECK(kernels[0]["share"].get<double>() > 0.98);
  const std::size_t second_row = result.err.find("\nfill_with_many_threads");
  REQUIRE(second_row != std::string::npos);
  CHECK(result.err.find("\nfill_with_one_thread") < second_row);

  REQUIRE(report["copies"].size() == 1);
  const json& copies = report["copies"][0];
  CHECK(copies["kind"] == "DtoH");
  CHECK(copies["memory"] == "pageable");
  CHECK(copies["calls"] == 2);
  CHECK(copies["bytes"] == 2 * (40 << 20));

  const json& findings = report["findings"];
  CHECK(std::any_of(findings.begin(), findings.end(),
                    [](const json& each) { return each["kind"] == "idle_multiprocessors"; }));

  const json& api = report["api"];
  const auto top =
      std::find_if(api.begin(), api.end(), [](const json& row) { return row["startup"] == false; });
  REQUIRE(top != api.end());
  CHECK((*top)["name"] == "cudaMemcpy");
  CHECK((*top)["calls"] == 2);
}

TEST_CASE("kernels are charged to ranges and scopes, once, however the program was built") {
  const std::string program = GENERATE("tools_plain", "tools_with_scopes", "tools_with_engine");
  const std::string opening = program == "tools_plain" ? "range=inner" : "scope=inner";
  const std::string closing = program == "tools_plain" ? "end" : "pop";
  const bool cuda_first = GENERATE(true, false);
  const support::scratch folder;
  const support::child_result result = busytime_run(
      {"-o", folder / "run.json", support::sibling(program), cuda_first ? "kernel" : "chdir",
       "range=outer", "kernel", opening, "kernel", "kernel", closing, "end"});
  CAPTURE(program, cuda_first, result);
  REQUIRE(result.status == 0);
  CHECK(folder.names().size() == 1);
  const json report = support::read_json(folder / "run.json");
  CHECK(report["complete"] == true);
  CHECK(support::row(report, {"outer"})["operations"] == 3);
  CHECK(support::row(report, {"outer", "inner"})["operations"] == 2);
  CHECK(report.at("kernels").at(0)["calls"] == (cuda_first ? 4 : 3));
}

TEST_CASE("a program's own engine is the one that gets the launcher's ranges") {
  const support::child_result result =
      busytime_run({support::sibling("tools_with_engine"), "range=ours", "kernel", "end", "rows"});
  CAPTURE(result);
  CHECK_THAT(result.out, ContainsSubstring("ours\n"));
}

TEST_CASE("child processes that use the GPU get a file each") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"--no-api", "-o", folder / "run.json", "sh", "-c",
                    R"("$0" kernel & "$0" kernel kernel; wait)", support::sibling("tools_plain")});
  CAPTURE(result);
  std::vector<int> launches;
  for (const std::string& name : folder.names()) {
    const json report = support::read_json(folder / name);
    CHECK(name == "run." + report["process"].dump() + ".json");
    CHECK(report.at("api") == json::array());
    launches.push_back(report.at("kernels").at(0)["calls"]);
  }
  std::sort(launches.begin(), launches.end());
  CHECK(launches == std::vector<int>{1, 2});
}
