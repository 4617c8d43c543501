// Runs a scenario of `gpu_scenarios` in a process of its own. This process never uses CUDA.
#pragma once

#include <cuda_runtime_api.h>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "../rig/checks.hpp"
#include "support/child.hpp"
#include "support/files.hpp"

namespace gpu {

using namespace std::chrono_literals;
using json = nlohmann::json;
using words = std::vector<std::string>;

/// Null if there is no such file.
inline json read_json(const std::string& path) {
  std::ifstream file{path};
  return file ? json::parse(file) : json{};
}

/// NaN for null.
inline double number(const json& value) {
  return value.is_number() ? value.get<double>() : std::nan("");
}

/// A string's own text; anything else as JSON.
inline std::string text(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// The row at `path`, or null.
inline json row(const json& report, const words& path) {
  if (report.is_null()) return {};
  for (const json& each : report.at("scopes")) {
    if (each.at("path") == path) return each;
  }
  return {};
}

/// A child's environment, with the CUPTI that these tests were told to use.
inline words with_chosen_cupti(words environment) {
  if (const char* cupti = std::getenv("BUSYTIME_CUPTI")) {
    environment.insert(environment.begin(), std::string{"BUSYTIME_CUPTI="} + cupti);
  }
  return environment;
}

/// The JSON values are not const, so that a missing member reads as null and fails its check.
struct run {
  /// `wrapper` is the command line of a tool to run it under.
  explicit run(const words& scenario, words environment = {}, words wrapper = {},
               std::chrono::seconds limit = 40s) {
    environment.insert(environment.begin(),
                       {"BUSYTIME_REPORT=" + folder / "report.json", "BUSYTIME_TIMEOUT_MS=2000"});
    wrapper.push_back(support::sibling("gpu_scenarios"));
    wrapper.insert(wrapper.end(), scenario.begin(), scenario.end());
    child = support::run_child(wrapper, with_chosen_cupti(environment), limit);
    report = read_json(folder / "report.json");
    std::istringstream lines{child.out};
    for (std::string line; std::getline(lines, line);) {
      if (line.rfind("{\"", 0) == 0) facts = json::parse(line);
    }
  }

  [[nodiscard]] json row(const words& path) const { return gpu::row(report, path); }

  /// Checks that the row holds the kernels that timed themselves as `real`, and no more.
  void check_busy(const words& path, json real) const {
    json found = row(path);
    CAPTURE(path);
    CHECK(number(found["operations"]) == number(real["kernels"]));
    const micros busy{number(real["busy_ns"]) / 1000};
    const std::size_t kernels = real["kernels"].is_null() ? 0 : real["kernels"].get<std::size_t>();
    CHECK(number(found["busy_ns"]) / 1000 == near(busy, kernels));
  }

  /// Checks that the row has the events' time and no busy time, and that the report says why.
  void check_events_only(const words& path, json real) {
    json found = row(path);
    CAPTURE(path);
    CHECK(text(report["source"]) == "events");
    CHECK(report["reason"].is_string());
    CHECK(text(found["busy_ns"]) == "null");
    CHECK(number(found["elapsed_ns"]) >= 0.99 * number(real["busy_ns"]));
  }

  /// For INFO: the output and the gist of the report.
  friend std::ostream& operator<<(std::ostream& out, const run& done) {
    out << done.child << "\nreport:";
    if (done.report.is_null()) return out << " none";
    for (const char* key : {"source", "reason", "complete", "lost", "warnings"}) {
      out << ' ' << key << ' ' << done.report.at(key);
    }
    for (const json& each : done.report.at("scopes")) {
      out << '\n' << each.at("path");
      for (const char* key : {"calls", "operations", "busy_ns", "elapsed_ns"}) {
        out << ' ' << key << ' ' << each.at(key);
      }
    }
    return out;
  }

  support::scratch folder;
  support::child_result child;
  json facts, report;
};

}  // namespace gpu
