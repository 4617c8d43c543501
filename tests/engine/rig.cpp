#include "rig.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace rig {
namespace {

constexpr const char* struck_mark = "the fault struck";
/// ThreadSanitizer would sleep for a second at each exit, and one scenario exits from a handler.
constexpr const char* tsan_options = "TSAN_OPTIONS=atexit_sleep_ms=0:report_signal_unsafe=0";

/// Catch2 reads a name on the command line as a list of patterns.
std::string current_test() {
  std::string pattern;
  for (const char letter : Catch::getResultCapture().getCurrentTestName()) {
    if (letter == ',') pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

environment with(environment settings, const std::string& name, const std::string& value) {
  settings.push_back(name + "=" + value);
  return settings;
}

}  // namespace

environment no_driver(environment more) {
  more.insert(more.begin(),
              {tsan_options, "LD_LIBRARY_PATH=" + support::sibling("engine_no_driver")});
  return more;
}

environment fake_gpu(environment more) {
  const std::string folder = support::sibling("engine_fakes");
  more.insert(more.begin(), {tsan_options, "LD_LIBRARY_PATH=" + folder,
                             "BUSYTIME_CUPTI=" + folder + "/libengine_fake_cupti.so"});
  return more;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_child() { return !variable("ENGINE_TEST_CHILD").empty(); }

support::child_result rerun(environment settings) {
  CAPTURE(settings);
  settings.emplace_back("ENGINE_TEST_CHILD=1");
  support::child_result child = support::run_child(
      {support::self_path(), "--warn", "NoAssertions", current_test()}, settings, 5min);
  CAPTURE(child);
  const bool passed = child.out.find("All tests passed") != std::string::npos;
  CHECK((passed && child.status == 0 && child.err.empty()));
  return child;
}

bool ran_in_child(const environment& settings) {
  if (is_child()) return false;
  rerun(settings);
  return true;
}

bool ran_for_each(const environment& settings, const std::string& variable, const words& values) {
  if (is_child()) return false;
  for (const std::string& value : values) rerun(with(settings, variable, value));
  return true;
}

bool ran_in_turn(const environment& settings, const std::string& variable) {
  if (is_child()) return false;
  int turn = 0;
  for (bool more = true; more;) {
    const support::child_result child = rerun(with(settings, variable, std::to_string(++turn)));
    more = child.status == 0 && child.out.find(struck_mark) != std::string::npos;
  }
  CHECK(turn > 50);
  return true;
}

void struck() {
  std::puts(struck_mark);
  std::fflush(stdout);
}

support::child_result run_program(const std::string& scenario, const environment& settings,
                                  int status) {
  support::child_result child =
      support::run_child({support::sibling("engine_program"), scenario}, settings);
  CAPTURE(scenario, settings, child);
  REQUIRE(child.status == status);
  return child;
}

busytime::scope_row row(const busytime::report& from, const std::string& path) {
  const busytime::scope_row* found = from.find(path);
  if (found == nullptr) FAIL("no row " << path << " among " << nlohmann::json(paths(from)));
  return *found;
}

words paths(const busytime::report& from) {
  words all;
  for (const busytime::scope_row& each : from.scopes) {
    std::string joined;
    for (const std::string& name : each.path) joined += (joined.empty() ? "" : "/") + name;
    all.push_back(joined);
  }
  return all;
}

bool is_loaded(const std::string& library) {
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.find(library) != std::string::npos) return true;
  }
  return false;
}

std::int64_t ns(std::optional<busytime::duration> time) {
  return time ? std::llround(time->count() * 1e6) : -1;
}

}  // namespace rig
