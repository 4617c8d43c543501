#include <busytime/report/write.hpp>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

#include "samples.hpp"
#include "support/catch.hpp"

using busytime::causes;
using nlohmann::json;
using samples::ms;

namespace {

json parsed(const busytime::report& report) { return json::parse(busytime::to_json(report)); }

std::int64_t total(const json& parts) {
  std::int64_t sum = 0;
  for (const json& part : parts) sum += part.get<std::int64_t>();
  return sum;
}

}  // namespace

TEST_CASE("JSON holds the figures in nanoseconds") {
  const json report = parsed(samples::full());
  CHECK(report["source"] == "cupti");
  CHECK(report.at("reason").is_null());
  CHECK(report["devices"][0]["busy_ns"] == 169'400'000);
  const json& sort = report["scopes"][2];
  CHECK(sort["path"] == json::array({"step", "sort"}));
  CHECK(sort["busy_ns"] == 4'400'000);
  CHECK(sort["elapsed_ns"] == 129'200'000);
  CHECK(sort["busy_per_call"]["median_ns"] == 44'000);
  CHECK(sort["gap_causes"]["contention_ns"] == 20'000'000);
  CHECK(sort["blockers"][0]["kernel"] == "hog(float*)");
  CHECK(sort["blockers"][0]["ns"] == 120'000'000);
  CHECK(report["kernels"][1]["launches"][0]["occupancy"] == 0.375);
  CHECK(report["copies"][0]["bytes_per_second"] == 10'485'760'000);
  CHECK(report["scopes"][0]["unified_memory"]["estimate"] == true);
  CHECK(report["unified_memory"]["estimate"] == false);
}

TEST_CASE("a launch gives its green context's SMs, and whether tracing slowed it") {
  const json kernels = parsed(samples::special_launches()).at("kernels");
  const json& quick = kernels.at(0).at("launches");
  CHECK(quick.at(0).at("multiprocessors").is_null());
  CHECK(quick.at(0).at("slowed_by_tracing") == false);
  CHECK(quick.at(1).at("slowed_by_tracing") == true);
  CHECK(kernels.at(1).at("launches").at(0).at("multiprocessors") == 16);
}

TEST_CASE("an absent figure is null in JSON") {
  const json report = parsed(samples::events_only());
  CHECK(report["reason"] == "CUPTI is held by another tool");
  for (const char* key : {"busy_ns", "gaps_ns", "span_ns", "gap_causes", "busy_per_call", "file"}) {
    CHECK(report["scopes"][0].at(key).is_null());
  }
  busytime::report odd = samples::small();
  odd.kernels[0].share = std::numeric_limits<double>::quiet_NaN();
  CHECK(parsed(odd)["kernels"][0].at("share").is_null());
}

TEST_CASE("sums survive rounding, from fractions of a nanosecond to years") {
  std::mt19937 random{1};
  busytime::report report;
  for (double scale = 1e-6; scale < 1e11; scale *= 1.3) {
    std::uniform_real_distribution<double> time{0, scale};
    busytime::scope_row row = samples::row({"row"}, 1, 2, time(random));
    for (const auto cause : {&causes::host, &causes::dependency, &causes::contention,
                             &causes::launch, &causes::other}) {
      samples::add_gaps(row, cause, time(random));
      samples::add_delay(row, cause, time(random));
    }
    row.streams[0].gaps = row.gaps;
    row.streams[0].span = row.span;
    report.scopes.push_back(row);
  }
  const json rows = parsed(report)["scopes"];
  REQUIRE(rows.size() > 100);
  for (const json& row : rows) {
    for (const json* work : {&row, &row["streams"][0]}) {
      CHECK(total({work->at("busy_ns"), work->at("gaps_ns")}) == work->at("span_ns"));
    }
    CHECK(total(row["gap_causes"]) == row["gaps_ns"]);
    CHECK(total(row["delay_causes"]) == row["delay_ns"]);
  }
}

TEST_CASE("figures that really disagree are not made to add up") {
  busytime::report report = samples::small();
  report.scopes[0].gaps = ms(1);
  const json row = parsed(report)["scopes"][0];
  CHECK(row["gaps_ns"] == 1'000'000);
  CHECK(total(row["gap_causes"]) == 0);
}

TEST_CASE("any bytes make valid JSON, and valid UTF-8 comes back unchanged") {
  std::mt19937 random{2};
  busytime::report report;
  report.warnings = samples::hostile_names();
  const std::string bytes =
      "a\"\\\n\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";
  for (int i = 0; i < 5000; ++i) {
    std::string& text = report.warnings.emplace_back();
    for (auto size = random() % 5; size > 0; --size) text += bytes[random() % bytes.size()];
  }
  const json warnings = parsed(report)["warnings"];
  REQUIRE(warnings.size() == report.warnings.size());
  for (std::size_t i = 0; i < warnings.size(); ++i) {
    const json original = report.warnings[i];
    const bool valid = original.dump(-1, ' ', false, json::error_handler_t::ignore) ==
                       original.dump(-1, ' ', false, json::error_handler_t::replace);
    REQUIRE((warnings[i] == original) == valid);
  }
}

TEST_CASE("JSON describes the run, and what is unknown is null") {
  const json known = parsed(samples::full()), unknown = parsed(samples::small());
  CHECK(known["started_unix_ms"] == 1'800'000'000'000);
  CHECK(known["command_line"] == json{"./solver", "--steps", "100"});
  CHECK(known["driver_version"] == "13.0");
  CHECK(known["cupti_version"] == 130001);
  CHECK(known["devices"][0]["uuid"] == "GPU-01234567-89ab-cdef-0123-456789abcdef");
  CHECK(known["scopes"][2]["domain"] == "CCCL");
  CHECK(known["timeline"]["waits"][0]["end_ns"] == 2960000);
  for (const char* key : {"started_unix_ms", "command_line", "driver_version", "cupti_version"}) {
    CHECK(unknown.at(key).is_null());
  }
  CHECK(unknown["devices"][0].at("account").is_null());
}

TEST_CASE("a device's account adds up exactly after rounding") {
  busytime::report report = samples::small();
  const busytime::idle_time third{busytime::idle_cause::host, {"a"}, "", ms(1.0 / 3), 1};
  report.devices[0].account = samples::account(1.0 / 3, {third, third, third, third});
  const json account = parsed(report)["devices"][0]["account"];
  CHECK(account["window_ns"] ==
        total({account["kernels_ns"], account["copies_ns"], account["idle_ns"]}));
  std::int64_t idle = 0;
  for (const json& part : account["idle_by"]) idle += part["ns"].get<std::int64_t>();
  CHECK(account["idle_ns"] == idle);
}
