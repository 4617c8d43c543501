// The launcher itself, around programs that don't use CUDA.
#include <csignal>
#include <filesystem>

#include "run.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using Catch::Matchers::ContainsSubstring;
using words = std::vector<std::string>;

namespace {

/// Runs a shell script in which $0 is the launcher and $1 an empty folder.
support::child_result script(const std::string& text) {
  const support::scratch folder;
  return support::run_child({"sh", "-c", text, launcher(), folder.path()});
}

}  // namespace

TEST_CASE("arguments reach the program as they are, also those that look like options") {
  CHECK(busytime_run({"printf", "[%s]", "-o", "a b", "", "--help"}).out == "[-o][a b][][--help]");
  CHECK(busytime_run({"--no-api", "--", "echo", "x"}).out == "x\n");
}

TEST_CASE("the standard streams are the program's") {
  const support::child_result result = script(R"(echo in | "$0" sh -c 'cat; echo err >&2')");
  CHECK(result.out == "in\n");
  CHECK(result.err.rfind("err\n", 0) == 0);
}

TEST_CASE("the reader of a pipe sees its end when the program closes it") {
  CHECK(script(R"(mkfifo "$1/go"
                  "$0" sh -c 'exec >&-; read word < "$0"' "$1/go" | { cat; echo > "$1/go"; })")
            .status == 0);
}

TEST_CASE("the exit status is the program's") {
  const int status = GENERATE(0, 1, 42, 127, 255);
  CHECK(busytime_run({"sh", "-c", "exit " + std::to_string(status)}).status == status);
}

TEST_CASE("the status is not lost when the caller ignores SIGCHLD") {
  CHECK(script(R"(exec env --ignore-signal=CHLD "$0" sh -c 'exit 7')").status == 7);
}

TEST_CASE("a signal that kills the program kills the launcher") {
  const int signal = GENERATE(SIGTERM, SIGSEGV, SIGKILL);
  // xargs exits with 125 if its command was killed, and with 123 after any exit status.
  const support::child_result result =
      script("ulimit -c 0; echo | xargs \"$0\" sh -c 'kill -" + std::to_string(signal) + " $$'");
  CHECK(result.status == 125);
  CHECK_THAT(result.err, ContainsSubstring("signal " + std::to_string(signal)));
}

TEST_CASE("a signal sent to the launcher reaches the program") {
  const std::string signal = GENERATE("TERM", "USR1", "HUP");
  const support::child_result result = script("signal=" + signal + R"(
    mkfifo "$1/ready"
    "$0" sh -c 'trap "exit 9" $1; echo > "$0"; while :; do sleep 0.05; done' "$1/ready" $signal &
    read word < "$1/ready"; kill -$signal $!; wait $!)");
  CHECK(result.status == 9);
}

TEST_CASE("the program does not outlive a killed launcher") {
  const support::child_result result = script(R"(
    TMPDIR="$1" "$0" sh -c 'echo $PPID; exec sleep 600' |
      { read pid; kill -KILL $pid && echo killed; cat; })");
  CHECK(result.out == "killed\n");
  CHECK_FALSE(result.timed_out);
}

TEST_CASE("the program inherits the caller's signal mask, ignored signals and descriptors") {
  const std::string show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ";
  const std::string list = "ls /proc/self/fd";
  CHECK(script("trap '' USR2; \"$0\" " + show + "\"$0\" " + list).out ==
        script("trap '' USR2; " + show + list).out);
}

TEST_CASE("a program that never uses CUDA is told why there is no report") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"-o", folder / "run.json", "true"}, {"TMPDIR=" + folder.path()});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, ContainsSubstring("'true' did not use CUDA"));
  CHECK(folder.names().empty());
}

TEST_CASE("a program that can't be run is named, with the shell's statuses") {
  const support::child_result missing = busytime_run({"./no-such\x1b[1m"});
  CHECK(missing.status == 127);
  CHECK(missing.err == "busytime-run: cannot run './no-such\\x1b[1m': No such file or directory\n");
  CHECK(busytime_run({"/"}).status == 126);
}

TEST_CASE("a bad command line is refused before the program runs") {
  const support::scratch folder;
  std::filesystem::create_directory(folder / "folder.json");
  const std::vector<std::pair<words, std::string>> cases{
      {{}, "no program"},
      {{"-o"}, "'-o' needs a file"},
      {{"--fast", "echo"}, "unknown option '--fast'"},
      {{"-q", "-x", "echo"}, "unknown option '-x'"},
      {{"--window"}, "'--window' needs a value"},
      {{"--window=soon", "echo"}, "expected profiler, range:NAME or after:SECONDS"},
      {{"--window=", "echo"}, "bad window"},
      {{"--depth=-1", "echo"}, "bad depth '-1'"},
      {{"--sample=0", "echo"}, "expected a whole number from 1"},
      {{"--mode=of", "echo"}, "bad mode 'of': expected on, events or off"},
      {{"--detach=all", "echo"}, "expected 1, records or 0"},
      {{"--all-api", "--no-api", "echo"}, "contradicts"},
      {{"-q", "echo"}, "leaves no report"},
      {{"-o", folder / "run.xml", "echo"}, "unknown ending"},
      {{"-o", "", "echo"}, "unknown ending"},
      {{"-o", folder / "a,b.json", "echo"}, "comma"},
      {{"-o", folder / "missing/run.json", "echo"}, "No such file or directory"},
      {{"-o", folder / "folder.json", "echo"}, "Is a directory"}};
  for (const auto& [arguments, message] : cases) {
    const support::child_result result = busytime_run(arguments);
    CAPTURE(arguments, result);
    CHECK(result.status == 125);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, ContainsSubstring(message));
  }
}

TEST_CASE("help and version go to stdout") {
  CHECK_THAT(busytime_run({"--help"}).out, ContainsSubstring("Usage: busytime-run"));
  CHECK_THAT(busytime_run({"--help"}).out, ContainsSubstring("\n  .trace.json  "));
  CHECK(busytime_run({"--version"}).out.rfind("busytime-run ", 0) == 0);
}

TEST_CASE("another tool's injection is never replaced") {
  const support::child_result cuda = busytime_run({"echo"}, {"CUDA_INJECTION64_PATH=/other.so"});
  CHECK(cuda.status == 125);
  CHECK_THAT(cuda.err, ContainsSubstring("another tool is attached"));

  const support::child_result nvtx =
      busytime_run({"printenv", "NVTX_INJECTION64_PATH"}, {"NVTX_INJECTION64_PATH=/other.so"});
  CHECK(nvtx.out == "/other.so\n");
  CHECK_THAT(nvtx.err, ContainsSubstring("NVTX ranges will not be scopes"));

  CHECK(busytime_run({launcher(), "echo", "nested"}).out == "nested\n");
}

TEST_CASE("a launcher without its library says where it looked") {
  const support::scratch folder;
  std::filesystem::copy_file(launcher(), folder / "busytime-run");
  const support::child_result result = support::run_child({folder / "busytime-run", "true"});
  CHECK(result.status == 125);
  CHECK_THAT(result.err, ContainsSubstring("is in neither " + folder.path()));
}
