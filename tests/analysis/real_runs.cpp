// Recordings from a real GPU, against what their kernels read from %globaltimer.
#include <busytime/replay.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "recorded.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

const std::string source_folder = BUSYTIME_SOURCE_DIR;

busytime::report replay_complete(const std::string& path) {
  const busytime::replayed run = busytime::replay(source_folder + path + ".recording");
  CAPTURE(run.outcome.error, run.result.reason, run.result.warnings);
  REQUIRE(run.outcome.ok());
  REQUIRE(run.result.complete);
  REQUIRE(run.result.warnings.empty());
  return run.result;
}

nanoseconds part_of(const busytime::causes& split, const std::string& key) {
  const std::map<std::string, busytime::duration> parts{{"host_ns", split.host},
                                                        {"dependency_ns", split.dependency},
                                                        {"contention_ns", split.contention}};
  return ns(parts.at(key));
}

/// A truth that is missing throws.
void check_against(const busytime::scope_row& got, const nlohmann::json& truth, bool has_neighbour,
                   bool has_plants) {
  const auto kernels = truth.at("kernels").get<std::uint64_t>();
  const auto check = [&](const char* key, const std::optional<busytime::duration>& figure) {
    const auto want = truth.at(key).get<nanoseconds>();
    CAPTURE(key, want, ns(figure));
    CHECK(std::abs(ns(figure) - want) <= static_cast<nanoseconds>(kernels) * 1500 + want / 200);
  };
  CHECK(got.operations == kernels);
  CHECK(got.calls == truth.value("calls", 1U));
  check("busy_ns", got.busy);
  check("sum_ns", got.sum);
  // The kernels of several calls can only tell the span of all of them together.
  if (got.calls == 1) check("span_ns", got.span);
  if (has_neighbour) check("shared_ns", got.shared);
  CHECK(ns(got.gap_causes->total()) == ns(got.span) - ns(got.busy));
  if (!has_plants) return;
  REQUIRE_FALSE(truth.at("planted").empty());
  for (const auto& planted : truth.at("planted").items()) {
    CAPTURE(planted.key());
    CHECK(part_of(*got.gap_causes, planted.key()) >= planted.value().get<nanoseconds>() * 9 / 10);
  }
}

TEST_CASE("on a real GPU, figures agree with the kernels' own clocks") {
  const auto recording = GENERATE(table<std::string, std::size_t>(
      {{"causes", 9}, {"graph", 4}, {"overlap", 4}, {"threads", 8}}));
  const std::string& name = std::get<0>(recording);
  const busytime::report got = replay_complete("/tests/recordings/" + name);
  const auto truth = nlohmann::json::parse(
      std::ifstream{source_folder + "/tests/recordings/" + name + ".truth.json"});
  REQUIRE(truth.size() == std::get<1>(recording));
  for (const auto& entry : truth.items()) {
    CAPTURE(name, entry.key());
    check_against(row(got, entry.key().c_str()), entry.value(),
                  entry.key() == "long" || entry.key() == "short",
                  name == "causes" && entry.key() != "queued");
  }
}

TEST_CASE("on a real GPU, each planted wait names its blocker, and no bystander") {
  using busytime::ordering;
  const busytime::report got = replay_complete("/tests/recordings/causes");
  const std::map<std::string, ordering> planted{{"event", ordering::event},
                                                {"watched event", ordering::event},
                                                {"legacy", ordering::default_stream},
                                                {"blocking", ordering::default_stream},
                                                {"crowded", ordering::none}};
  for (const auto& [name, via] : planted) {
    CAPTURE(name);
    const busytime::blocker& first = row(got, name.c_str()).blockers.at(0);
    CHECK(joined(first.path) == name + " blocker");
    CHECK(first.via == via);
  }
  CHECK(joined(row(got, "three").blockers.at(0).path) == "three hog");
  CHECK(joined(row(got, "three").blockers.at(1).path) == "three producer");
  for (const char* name : {"watched sleep", "watched event"}) {
    CHECK(ns(row(got, name).gap_causes->contention) == 0);
    CHECK(row(got, name).shared == row(got, name).busy);
  }
  CHECK(row(got, "queued").gap_causes->launch == row(got, "queued").gaps);
}

TEST_CASE("on a real GPU, a graph's branches wait for its head and run beside each other") {
  const busytime::report got = replay_complete("/tests/recordings/graph");
  for (const char* branch : {"step/left", "step/right"}) {
    std::set<std::string> parents;
    for (const busytime::blocker& each : row(got, branch).blockers) {
      if (each.via == busytime::ordering::graph) parents.insert(joined(each.path));
    }
    CHECK(parents == std::set<std::string>{"step/head"});
  }
  CHECK(joined(row(got, "step/left").shared_with.at(0).path) == "step/right");
  CHECK(ns(row(got, "step").shared) == 0);
}

TEST_CASE("on a real GPU, a program that destroys its graphs leaves none behind") {
  recorded real;
  REQUIRE_NOTHROW(real = read_recording(source_folder + "/tests/recordings/graph.recording"));
  test_analyzer analysis{real.run};
  std::size_t created = 0;
  for (const batch& next : real.batches) {
    for (const note& event : next.notes) created += event.kind == note_kind::graph_created ? 1 : 0;
    analysis.ingest(next);
  }
  CHECK(created == 3);
  CHECK(analysis.graphs_kept() == 0);
}

TEST_CASE("in the example's recording, the crowded sort's events read mostly contention") {
  const busytime::report got = replay_complete("/examples/sort");
  for (const std::string size : {"2^18 keys", "2^24 keys"}) {
    CAPTURE(size);
    const busytime::scope_row& crowded = row(got, (size + " crowded").c_str());
    CHECK(crowded.operations == row(got, (size + " alone").c_str()).operations);
    CHECK(ns(crowded.elapsed) > 5 * ns(crowded.busy));
    const busytime::blocker& first = crowded.blockers.at(0);
    CHECK(joined(first.path) == "other work");
    CHECK(first.cause == busytime::cause::contention);
    CHECK(ns(first.time) > (ns(crowded.elapsed) - ns(crowded.busy)) * 9 / 10);
  }
}

}  // namespace
}  // namespace sim
