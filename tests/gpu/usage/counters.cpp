// Hardware counters and declared work, against kernels whose use of the GPU is known.
#include <vector>

#include "fixture.hpp"
#include "support/child.hpp"
#include "support/reports.hpp"

namespace gpu {
namespace {

void begin_with_counters() {
  begin_test();
  skip_if_withheld(&busytime::usage_sources::counters,
                   {"may not read", "another process", "needs CUPTI 12.6", "no metric names"});
}

/// With no gap between the kernels, so that samples straddle the scopes' edges.
busytime::report take_turns() {
  for (int round = 0; round < 10; ++round) {
    for (const planted_kernel& kernel : planted) {
      BUSYTIME_SCOPE(kernel.name);
      kernel.launch();
    }
  }
  synchronize();
  return busytime::collect();
}

const busytime::counter_figures& counters_of(const busytime::report& report, const char* scope) {
  const busytime::scope_row& row = row_of(report, scope);
  return present(row, row.counters);
}

void check_copied(const busytime::counter_figures& counters, int calls) {
  const double bytes = static_cast<double>(copied_bytes) * calls;
  const double read = value(counters.dram_read_bytes), written = value(counters.dram_write_bytes);
  std::printf("%d copies: read %.4f and wrote %.4f of the truth, alone %.2f\n", calls, read / bytes,
              written / bytes, counters.alone);
  CHECK(read == within_share(bytes, 0.05));
  CHECK(written == within_share(bytes, 0.05));
}

/// One metric of each kernel, in order of launch, from ncu's CSV.
std::vector<double> percentages(const std::string& csv, const std::string& metric) {
  const std::string before_value = metric + R"(","%",")";
  std::vector<double> found;
  for (std::size_t at = 0; (at = csv.find(before_value, at)) != std::string::npos;) {
    at += before_value.size();
    found.push_back(std::stod(csv.substr(at)));
  }
  return found;
}

}  // namespace

TEST_CASE("scopes that take turns get their own bytes and verdicts", "[counters]") {
  begin_with_counters();
  const busytime::report report = take_turns();
  check_copied(counters_of(report, "memory"), 10);
  for (const planted_kernel& kernel : planted) {
    INFO(kernel.name);
    CHECK(counters_of(report, kernel.name).verdict == kernel.verdict);
    CHECK(row_of(report, kernel.name).energy.has_value());  // the report has waited for it
    const std::vector<busytime::kernel_row>& kernels = row_of(report, kernel.name).kernels;
    REQUIRE(kernels.size() == 1);
    CHECK((kernels[0].counters && kernels[0].counters->verdict == kernel.verdict));
  }
  CHECK(value(counters_of(report, "arithmetic").dram) < 0.05);
}

TEST_CASE("active SMs match a known grid, in scopes of 5 ms that take turns", "[counters]") {
  begin_with_counters();
  const int all = attribute(cudaDevAttrMultiProcessorCount);
  const std::array grids{1, all, all / 4, 3 * all / 4, all / 2};
  for (int round = 0; round < 10; ++round) {
    for (const int blocks : grids) {
      BUSYTIME_SCOPE(std::to_string(blocks) + " blocks");
      occupy(blocks, 5ms);
    }
  }
  synchronize();
  const busytime::report report = busytime::collect();
  for (const int blocks : grids) {
    const auto& counters = counters_of(report, (std::to_string(blocks) + " blocks").c_str());
    const double truth = static_cast<double>(blocks) / all;
    std::printf("%d blocks: %.1f%% of the SMs active, truly %.1f%%, alone %.2f\n", blocks,
                100 * value(counters.sm_active), 100 * truth, counters.alone);
    CHECK(value(counters.sm_active) == within{truth, 0.03});
  }
}

TEST_CASE("a ticket has the counters of one long call", "[counters]") {
  begin_with_counters();
  for (int call = 0; call < 3; ++call) {
    planted[1].launch();
    busytime::scope copy{"copy"};
    planted[0].launch();
    const busytime::ticket ticket = copy.stop();
    planted[1].launch();
    const busytime::measurement result = ticket.get();
    check_copied(present(result, result.counters), 1);
    CHECK(result.counters->verdict == busytime::verdict::memory);
  }
}

TEST_CASE("scopes far shorter than a sample get no counters, and a reason", "[counters]") {
  begin_with_counters();
  occupy(1, 20ms);  // the host gets ahead
  for (int round = 0; round < 400; ++round) {
    BUSYTIME_SCOPE(round % 2 == 0 ? "even" : "odd");
    occupy(round % 2 == 0 ? 1 : 32, 50us);
  }
  synchronize();
  const busytime::report report = busytime::collect();
  for (const char* name : {"even", "odd"}) {
    CHECK_FALSE(row_of(report, name).counters.has_value());
    CHECK_THAT(row_of(report, name).usage_reason, has("no counters"));
  }
}

TEST_CASE("counters come again after a pause", "[counters]") {
  begin_with_counters();
  busytime::pause();
  occupy(1, 300ms);
  synchronize();
  busytime::resume();
  check_copied(counters_of(take_turns(), "memory"), 10);
}

TEST_CASE("a process that finds the counters taken says so, and keeps its other figures",
          "[counters]") {
  begin_with_counters();
  const support::scratch folder;
  const support::child_result second = support::run_child(
      {support::sibling("gpu_usage_planted"), "50"},
      {"BUSYTIME_COUNTERS=1", "BUSYTIME_MEMORY=1", "BUSYTIME_REPORT=" + folder / "r.json"});
  INFO(second);
  REQUIRE(second.status == 0);
  const nlohmann::json report = support::read_json(folder / "r.json");
  std::puts(report.at("sources").at("counters").dump().c_str());
  CHECK_THAT(report.at("sources").at("counters").dump(), has("another process"));
  CHECK(support::row(report, {"memory"}).at("busy_ns") > 0);
  CHECK(support::row(report, {"memory"}).at("memory").at("allocated_bytes") == 2 * buffer_bytes);
}

TEST_CASE("occupancy, DRAM and tensor use are within 10 points of ncu's", "[.][ncu_counters]") {
  using figure = std::optional<double> busytime::counter_figures::*;
  const std::array<std::pair<std::string, figure>, 4> metrics{
      {{"sm__warps_active.avg.pct_of_peak_sustained_active", &busytime::counter_figures::occupancy},
       {"dram__throughput.avg.pct_of_peak_sustained_elapsed", &busytime::counter_figures::dram},
       {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
        &busytime::counter_figures::tensor},
       {"sm__inst_executed.avg.pct_of_peak_sustained_elapsed", &busytime::counter_figures::issue}}};
  std::string names;
  for (const auto& each : metrics) names += (names.empty() ? "" : ",") + each.first;
  // Before this process takes the counters.
  const support::child_result theirs =
      support::run_child({"ncu", "--clock-control=none", "--csv", "--metrics=" + names,
                          support::sibling("gpu_usage_planted")},
                         {"BUSYTIME=off"});
  if (theirs.status == 127) support::skip("ncu is not installed");
  begin_with_counters();
  const busytime::report report = take_turns();
  INFO(theirs);
  for (const auto& [metric, member] : metrics) {
    const std::vector<double> truth = percentages(theirs.out, metric);
    REQUIRE(truth.size() == planted.size());
    for (std::size_t i = 0; i < planted.size(); ++i) {
      const double ours = 100 * value(counters_of(report, planted[i].name).*member);
      std::printf("%-12s %5.1f%%, ncu %5.1f%% %s\n", planted[i].name, ours, truth[i],
                  metric.c_str());
      CHECK(ours == within{truth[i], 10});
    }
  }
}

TEST_CASE("declared work is divided by busy time, and not by the time of waiting") {
  begin_test();
  occupy(1, 20ms);
  busytime::scope declared{"declared"};
  occupy(1, 10ms);
  declared.add_work({4'000'000, 1e9});
  const busytime::measurement result = declared.stop().get();
  CHECK(value(present(result, result.work).bytes_per_second) == within_share(4e8, 0.01));
  CHECK(value(result.work->flops_per_second) == within_share(1e11, 0.01));
}

}  // namespace gpu
