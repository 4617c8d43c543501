// The table of figures and the table of formats.
#include <algorithm>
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
namespace fields = busytime::detail::fields;
namespace output = busytime::detail::output;

TEST_CASE("figures have distinct names, and what their formats need") {
  std::set<std::string> names;
  for (const fields::figure& each : fields::scope_figures) {
    CAPTURE(output::flat_key(each));
    CHECK(names.insert(output::flat_key(each)).second);
    if (each->html == fields::html_place::column) CHECK(each->column.heading != nullptr);
    const bool is_time = each->unit == fields::unit::time;
    CHECK(is_time == busytime::detail::ends_with(each->key, "_ns"));
    CHECK((is_time ? each->job_number == nullptr : each->job_time == nullptr));
  }
}

TEST_CASE("every figure of the list is in the JSON under its key, and in the CSV") {
  busytime::report report = samples::with_usage();
  report.scale = 2;
  report.kernels[0].whole_graph = true;
  const nlohmann::json row = nlohmann::json::parse(busytime::to_json(report)).at("scopes").at(2);
  const std::string csv = output::csv_report(report);
  const std::string headings = csv.substr(0, csv.find('\r'));
  for (const fields::figure& each : fields::scope_figures) {
    CAPTURE(output::flat_key(each));
    CHECK_THAT(headings, ContainsSubstring("," + output::flat_key(each) + ","));
    const bool is_nested = each.is_grouped && each.top->key != nullptr;
    const nlohmann::json& holder = is_nested ? row.at(each.top->key) : row;
    const nlohmann::json value = holder.is_null() ? holder : holder.at(each->key);
    const fields::value held = each.in(&report.scopes[2]);
    REQUIRE(value.is_null() == !held);
    if (!value.is_number()) continue;
    const double scale = each->unit == fields::unit::time ? 1e6 : 1;
    const double exact = *number_of(held);
    CHECK_THAT(value.get<double>() / scale,
               Catch::Matchers::WithinAbs(exact, exact > 1e9 ? 1 : 1e-6));
  }
  // Each heading has one cell.
  const std::string line =
      csv.substr(headings.size(), csv.find('\r', headings.size() + 1) - headings.size());
  CHECK(std::count(line.begin(), line.end(), ',') ==
        std::count(headings.begin(), headings.end(), ','));
}

TEST_CASE("rows merge by the rules of their fields") {
  busytime::scope_row first = samples::row({"step 1"}, 1, 2, 3);
  busytime::scope_row other = samples::row({"step 2"}, 10, 20, 30);
  first.elapsed = first.loading = samples::ms(4);
  other.elapsed = other.loading = std::nullopt;
  first.host_stalls = {{"cudaFree", samples::ms(2)}, {"cudaMalloc", samples::ms(1)}};
  other.host_stalls = {{"cudaMalloc", samples::ms(5)}};
  first.memory = {1, 100, 100};
  other.memory = {2, 50, 30};
  first.work = {1000, 0, samples::ms(1), 1e6, {}};
  other.work = {1000, 0, samples::ms(3), 1e6 / 3, {}};
  first.energy.emplace();
  first.counters.emplace().time = samples::ms(1);
  first.counters->dram = 0.8;
  first.counters->verdict = busytime::verdict::memory;
  other.counters.emplace().time = samples::ms(3);
  other.counters->dram = 0.4;
  other.counters->verdict = busytime::verdict::latency;

  const busytime::scope_row sum = output::merged_row({&first, &other});
  CHECK(sum.path == busytime::scope_path{"step *"});
  CHECK(sum.calls == 11);
  CHECK(sum.busy == samples::ms(33));
  CHECK(sum.elapsed == samples::ms(4));
  CHECK_FALSE(sum.loading);
  CHECK_FALSE(sum.energy);
  CHECK_FALSE(sum.busy_per_call);
  REQUIRE(sum.host_stalls.size() == 2);
  CHECK(sum.host_stalls[0].call == "cudaMalloc");
  CHECK(sum.host_stalls[0].time == samples::ms(6));
  CHECK(sum.memory.value().allocated_bytes == 150);
  CHECK(sum.memory->peak_bytes == 100);
  CHECK(sum.work.value().bytes_per_second == 5e5);
  CHECK_FALSE(sum.work->flops_per_second);
  CHECK_THAT(sum.counters.value().dram.value(), Catch::Matchers::WithinAbs(0.5, 1e-12));
  CHECK(sum.counters->verdict == busytime::verdict::mixed);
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
  CHECK(output::number_text(fields::unit::plain, 1234) == "1234");
  CHECK(output::number_text(fields::unit::time, 1.5) == "1.50 ms");
  CHECK(output::number_text(fields::unit::bytes, 3072) == "3.00 KiB");
  CHECK(output::number_text(fields::unit::share, 0.37) == "37%");
  const auto literal = [](const auto& value) {
    std::string out;
    output::json_writer writer{out, 0};
    output::json_fields{writer}.member(nullptr, value);
    return out;
  };
  CHECK(literal(samples::ms(1.5)) == "1500000");
  CHECK(literal(0.375) == "0.375000");
  CHECK(literal(UINT64_MAX) == "18446744073709551615");
  CHECK(literal(INT64_MIN) == "-9223372036854775808");
  CHECK(literal(std::numeric_limits<double>::infinity()) == "null");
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

TEST_CASE("the kernels that hold 90% of the time come before any launch configuration") {
  const std::size_t needed = GENERATE(3U, 20U, 30U, 200U);
  busytime::report report = samples::small();
  report.kernels.clear();
  for (std::size_t i = 0; i < needed + 50; ++i) {
    report.kernels.push_back(samples::kernel("kernel_" + std::to_string(i) + "_", 1, 1));
    report.kernels.back().share = i < needed ? 0.901 / static_cast<double>(needed) : 0.001;
  }
  const std::string text = output::text_report(report);
  const bool lists_them = busytime::detail::contains(text, "_" + std::to_string(needed - 1) + "_");
  CHECK(lists_them == (needed < 200));
  CHECK(busytime::detail::contains(text, "grid ") == lists_them);
}

TEST_CASE("no two kernels of a table read alike") {
  const std::string head = "sm90_xmma_gemm_f32f32_tf32f32_f32_cluster_", tail(40, 'x');
  const std::string functor = "void at::native::reduce<at::Sum<at::Op>, ";
  const std::vector<std::string> names{head + "tn_tile128_" + tail,
                                       head + "nn_tile128_" + tail,
                                       head + "tn_tile1280_" + tail,
                                       functor + "float>(int)",
                                       functor + "double>(int)",
                                       "twin",
                                       "twin",
                                       "plain(int)"};
  std::vector<busytime::kernel_row> kernels;
  kernels.reserve(names.size());
  for (const std::string& name : names) kernels.push_back(samples::kernel(name, 1, 1));
  const std::vector<std::string> labels = output::kernel_labels(kernels, kernels.size(), 52);
  CHECK_THAT(labels[0], ContainsSubstring("[tn tile128]"));
  CHECK_THAT(labels[1], ContainsSubstring("[nn]"));
  CHECK_THAT(labels[2], ContainsSubstring("[tn tile1280]"));
  CHECK_THAT(labels[3], ContainsSubstring("[float]"));
  CHECK_THAT(labels[4], ContainsSubstring("[double]"));
  CHECK(labels[6] == "twin #2");
  CHECK(labels[7] == "plain");
  for (const std::string& label : labels) CHECK(label.size() <= 52);
}

TEST_CASE("metrics leave out the steps, whose work is in other rows too") {
  const support::scratch folder;
  const std::string path = folder / "run.prom";
  const busytime::report report =
      samples::program({samples::row({"(warm-up)"}, 1, 2, 2), samples::row({"(step)"}, 8, 8, 8),
                        samples::row({"(unscoped)"}, 0, 10, 10)},
                       20);
  REQUIRE(busytime::write(report, path).ok());
  const std::string text = support::read_file(path);
  CHECK_THAT(text, ContainsSubstring("(unscoped)"));
  CHECK_THAT(text, !ContainsSubstring("(step)") && !ContainsSubstring("(warm-up)"));
}
