// Runs the host programs, and checks that all their modules saw one report.
#pragma once

#include <filesystem>
#include <map>

#include "support/child.hpp"
#include "support/reports.hpp"

namespace modules {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using support::row;
using names = std::vector<std::string>;

inline std::string plugin(const std::string& name) {
  return support::sibling("libmodule_" + name + ".so");
}

/// One run of a host program (host.cpp) with some plugins, and the reports that it left.
class process {
 public:
  process(const std::string& host, const names& plugins, const names& environment = {}) {
    const support::scratch folder;
    names command{support::sibling("host_" + host), folder.path()};
    for (const std::string& name : plugins) command.push_back(name[0] == '-' ? name : plugin(name));
    result = support::run_child(command, environment);
    for (const auto& file : std::filesystem::directory_iterator{folder.path()}) {
      reports[file.path().stem()] = support::read_json(file.path());
    }
    CAPTURE(result);
    REQUIRE(result.status == 0);
  }

  [[nodiscard]] bool unloaded(const std::string& name) const {
    return result.out.find("unloaded " + plugin(name)) != std::string::npos;
  }

  support::child_result result;
  std::map<std::string, json> reports;  ///< by the number of the module that wrote it, and "exit"
};

inline names numbered(int count) {
  names path;
  for (int i = 0; i < count; ++i) path.push_back(std::to_string(i));
  return path;
}

/// Every reader, and the report at exit, saw the scopes of `path` nested and all readers' tickets.
inline void check_one_report(const process& run, const names& path, std::size_t readers,
                             const std::string& on_stderr = "") {
  CHECK(run.result.err == on_stderr);
  REQUIRE(run.reports.size() == readers + 1);
  for (const auto& entry : run.reports) {
    CAPTURE(entry.first);
    const json innermost = row(entry.second, path);
    CHECK(innermost.at("calls") == 1);
    CHECK(innermost.at("host_ns") >= 2'000'000);
  }
  CHECK(row(run.reports.at("exit"), {"timed"}).at("calls") == readers);
}

}  // namespace modules
