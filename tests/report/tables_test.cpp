// The table of figures and the table of formats.
#include <busytime/detail/formats/formats.hpp>
#include <busytime/report/write.hpp>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using Catch::Matchers::ContainsSubstring;
namespace output = busytime::detail::output;

TEST_CASE("figures have distinct names, and the members of a group are adjacent") {
  std::set<std::string> names;
  std::set<const output::figure_group*> groups;
  const output::figure_group* last = nullptr;
  for (const output::figure& each : output::scope_figures) {
    CAPTURE(each.flat_key());
    CHECK(names.insert(each.flat_key() + each.unit.suffix).second);
    if (each.group != nullptr && each.group != last)
      CHECK((groups.insert(each.group).second || each.group->by_cause));  // JSON gathers these
    last = each.group;
    if (each.html == output::html_place::column) CHECK(each.column.heading != nullptr);
    if (each.job_time != nullptr) CHECK(each.unit.suffix == std::string{"_ns"});
  }
}

TEST_CASE("every figure of the table is in the JSON, under its key") {
  busytime::report report = samples::with_usage();
  report.scale = 2;
  report.kernels[0].whole_graph = true;
  const nlohmann::json row = nlohmann::json::parse(busytime::to_json(report)).at("scopes").at(2);
  for (const output::figure& each : output::scope_figures) {
    CAPTURE(each.flat_key());
    const std::string expected = each.literal(report.scopes[2]);
    const nlohmann::json& holder = each.group != nullptr ? row.at(each.group->key) : row;
    const nlohmann::json value = holder.is_null() ? holder : holder.at(each.json_key());
    CHECK(value == nlohmann::json::parse(expected.empty() ? "null" : expected));
  }
}

TEST_CASE("a stream's row carries every figure that is marked as per stream") {
  const busytime::duration time = samples::ms(1);
  const busytime::scope_row row =
      output::as_row(busytime::stream_figures{{}, 1, time, time, time, time});
  for (const output::figure& each : output::scope_figures) {
    CAPTURE(each.flat_key());
    CHECK((output::number_of(each.read(row)).value_or(0) > 0) == each.is_per_stream);
  }
}

TEST_CASE("the CSV columns of the first release keep their positions") {
  CHECK_THAT(
      output::csv_report({}),
      Catch::Matchers::StartsWith(
          "\xef\xbb\xbf"
          "path,depth,calls,operations,busy_ns,self_busy_ns,sum_ns,span_ns,gaps_ns,delay_ns,shared_"
          "ns,"
          "elapsed_ns,loading_ns,host_ns,busy_min_ns,busy_median_ns,busy_p95_ns,busy_p99_ns,"
          "busy_max_ns,gap_host_ns,gap_dependency_ns,gap_contention_ns,gap_launch_ns,gap_other_ns,"
          "delay_host_ns,delay_dependency_ns,delay_contention_ns,delay_launch_ns,delay_other_ns,"
          "file,line,source,complete,sample,recording,reason"));
}

TEST_CASE("each unit has a form for people and one for programs") {
  CHECK(output::unit::count.text(std::uint64_t{1234}) == "1234");
  CHECK(output::unit::time.text(samples::ms(1.5)) == "1.50 ms");
  CHECK(output::unit::bytes.text(std::uint64_t{3072}) == "3.00 KiB");
  CHECK(output::unit::fraction.text(0.375) == "37.5%");
  CHECK(output::literal_of(samples::ms(1.5)) == "1500000");
  CHECK(output::literal_of(0.375) == "0.375000");
  CHECK(output::literal_of(UINT64_MAX) == "18446744073709551615");
  CHECK(output::literal_of(std::numeric_limits<double>::infinity()).empty());
  CHECK(output::literal_of({}).empty());
}

TEST_CASE("every format of the table is written, and is offered after an unknown ending") {
  const support::scratch folder;
  const busytime::report report = samples::full();
  const std::string refusal = busytime::write(report, folder / "run.xml").error;
  for (const auto& format : output::report_formats) {
    const std::string ending{format.ending};
    const std::string path = folder / ("run" + ending);
    CAPTURE(ending);
    CHECK_THAT(refusal, ContainsSubstring(" " + ending));
    CHECK(busytime::detail::report_ending(path) == ending);
    const bool needs_timeline = ending == ".trace.json";
    CHECK(busytime::detail::needs_timeline(path) == needs_timeline);
    CHECK(busytime::detail::shows_timeline(path) == (needs_timeline || ending == ".html"));
    REQUIRE(busytime::write(report, path).ok());
    const std::string written = support::read_file(path);
    CHECK_FALSE(written.empty());
    if (format.render != nullptr) CHECK(written == format.render(report));
    CHECK(busytime::write(samples::small(), path).ok() == !needs_timeline);
  }
}
