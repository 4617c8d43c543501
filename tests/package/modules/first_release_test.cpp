// Code built against release 0.1.0 works with this engine, and this code with that engine. The
// first module in a program serves. The fake GPU gives each scope a kernel of 7 us.
#include <busytime/version.hpp>
#include <cstdlib>
#include <set>

#include "../../c/environment.hpp"
#include "process.hpp"

namespace modules {
namespace {

/// Scopes nest, and both releases read the same tickets and rows and can set options.
void check_both_releases(const std::string& host, const names& plugins, int depth,
                         std::size_t readers) {
  if (!std::filesystem::exists(plugin("first"))) {
    if (std::getenv("BUSYTIME_REQUIRE_HISTORY") != nullptr) FAIL("git has no release 0.1.0 here");
    support::skip("needs a clone with the history back to release 0.1.0");
  }
  CAPTURE(host, plugins);
  // 0.1.0 can't use a CUPTI that is newer than the driver.
  const process run{host, plugins, with_fake_gpu({"FAKE_AS_OLD_AS_DRIVER=1"})};
  check_one_report(run, numbered(depth), readers);

  std::set<std::string> versions;
  const json served = row(run.reports.at("exit"), numbered(depth));
  for (const auto& entry : run.reports) {
    CAPTURE(entry.first);
    versions.insert(entry.second.at("version").get<std::string>());
    CHECK(entry.second.at("complete") == true);
    const json innermost = row(entry.second, numbered(depth));
    CHECK(innermost.at("busy_ns") == 7000);
    for (const char* key : {"file", "line", "host_ns", "delay_ns", "elapsed_ns", "operations"}) {
      CHECK(innermost.at(key) == served.at(key));
    }
    CHECK(innermost.at("kernels").at(0).at("name") == "kernel");
  }
  CHECK(versions == std::set<std::string>{"0.1.0", BUSYTIME_VERSION});
  const bool first_serves = host.rfind("gpu_first", 0) == 0;
  CHECK(run.reports.at("exit").at("version") == (first_serves ? "0.1.0" : BUSYTIME_VERSION));
}

}  // namespace

TEST_CASE("this engine serves plugins of 0.1.0", "[first_release]") {
  check_both_releases("gpu_current", {"first_scopes", "first"}, 3, 2);
  check_both_releases("gpu_current", {"--global", "first", "plain"}, 3, 3);
}

TEST_CASE("the engine of 0.1.0 serves plugins of this release", "[first_release]") {
  check_both_releases("gpu_first", {"scopes", "plain", "compiled"}, 4, 3);
  check_both_releases("gpu_first", {"--global", "first", "compiled", "plain"}, 4, 4);
}

TEST_CASE("a program of either release links a library of the other", "[first_release]") {
  check_both_releases("gpu_first_links_current", {}, 2, 2);
  check_both_releases("gpu_current_links_first", {}, 2, 2);
}

TEST_CASE("objects of 0.1.0 and of this release link into one program", "[first_release]") {
  check_both_releases("gpu_first_then_current", {}, 4, 3);
  check_both_releases("gpu_current_then_first", {}, 4, 2);
}

}  // namespace modules
