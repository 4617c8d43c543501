// The first engine in a process decides its release. A module of another release says so once and
// is not timed, and the rest of the process goes on as usual.
#include <busytime/version.hpp>

#include "process.hpp"

namespace modules {
namespace {

const std::string this_release =
    BUSYTIME_TEXT(BUSYTIME_VERSION_MAJOR) "." BUSYTIME_TEXT(BUSYTIME_VERSION_MINOR);

std::string refusal(const std::string& file, const std::string& its, const std::string& engines) {
  return "busytime: " + file + " is not timed: it was built with busytime " + its +
         ", and the process's engine with " + engines + "; rebuild them with the same release\n";
}

}  // namespace

TEST_CASE("a plugin of a later release is left out of the report") {
  const names plugins = GENERATE(names{"later", "results"}, names{"--global", "later", "results"});
  const process run{"plain", plugins};
  check_one_report(run, {"0", "2"}, 2, refusal(plugin("later"), "99.0", this_release));
  CHECK_THAT(run.result.out, ContainsSubstring("untimed 1\n"));
}

TEST_CASE("a file of a later release is left out, although it is linked first") {
  const process run{"mixed_releases", {}};
  const std::string host = support::sibling("host_mixed_releases");
  check_one_report(run, {"1"}, 1, refusal(host, "99.0", this_release));
}

TEST_CASE("a plugin of 0.1 or 0.2 is given no engine") {
  check_one_report(process{"plain", {"earlier"}}, numbered(1), 1,
                   refusal(plugin("earlier"), "0.1 or 0.2", this_release));
}

TEST_CASE("the engine of another release is ignored if it comes second") {
  check_one_report(process{"plain", {"later_engine", "earlier_engine", "results"}}, numbered(2), 2);
}

TEST_CASE("after the engine of another release, no second one starts") {
  const bool is_later = GENERATE(false, true);
  const std::string theirs = is_later ? "99.0" : "0.1 or 0.2";
  const support::scratch folder;
  const process run{"empty",
                    {is_later ? "later_engine" : "earlier_engine", "plain", "scopes"},
                    {"BUSYTIME_REPORT=" + folder / "run.json"}};
  CHECK(run.result.err == refusal(plugin("plain"), this_release, theirs) +
                              refusal(plugin("scopes"), this_release, theirs));
  CHECK_THAT(run.result.out, ContainsSubstring("untimed 0\n"));
  CHECK(std::filesystem::is_empty(folder.path()));
}

}  // namespace modules
