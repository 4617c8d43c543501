#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <busytime/detail/formats/formats.hpp>
#include <busytime/report/write.hpp>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using Catch::Matchers::ContainsSubstring;
using support::read_file;
namespace fs = std::filesystem;

namespace {

struct folder : support::scratch {
  [[nodiscard]] std::string at(const std::string& name) const { return *this / name; }

  const busytime::report report = samples::full();
};

}  // namespace

TEST_CASE("the longest known ending picks the format") {
  using busytime::detail::report_ending;
  CHECK(report_ending("run.trace.json") == ".trace.json");
  CHECK(report_ending("trace.json") == ".json");
  CHECK(report_ending("a.html/b.csv") == ".csv");
  CHECK(report_ending("run.json.gz").empty());
  CHECK(report_ending("").empty());
}

TEST_CASE_METHOD(folder, "a file replaces an older one and keeps its permissions") {
  std::ofstream{at("run.txt")} << "older";
  fs::permissions(at("run.txt"), fs::perms{0640});
  REQUIRE(busytime::write(report, at("run.txt")).error.empty());
  CHECK(read_file(at("run.txt")) == busytime::to_text(report));
  CHECK(fs::status(at("run.txt")).permissions() == fs::perms{0640});
  CHECK(names().size() == 1);
}

TEST_CASE_METHOD(folder, "a path that cannot be written gives the cause and leaves nothing") {
  const auto error = [&](const std::string& to) { return busytime::write(report, to).error; };
  CHECK_THAT(error(at("run.xml")), ContainsSubstring("run.xml\": unknown ending; use .txt"));
  CHECK_THAT(error(""), ContainsSubstring("unknown ending"));
  CHECK_THAT(error(at("no/run.json")), ContainsSubstring("No such file or directory"));
  CHECK_THAT(error(at("no\x1b/run.json")), ContainsSubstring("no\\x1b/run.json"));
  CHECK_THAT(error(at(std::string(300, 'x') + ".csv")), ContainsSubstring("too long"));
  CHECK_THAT(error(at({'a', '\0', '.', 'c', 's', 'v'})), ContainsSubstring("Invalid argument"));
  CHECK_THAT(busytime::write(samples::small(), at("run.trace.json")).error,
             ContainsSubstring("BUSYTIME_TIMELINE=1"));
  CHECK(names().empty());

  fs::create_directory(at("folder.json"));
  CHECK_THAT(error(at("folder.json")), ContainsSubstring("Is a directory"));
  fs::create_symlink("loop.json", at("loop.json"));
  CHECK_THAT(error(at("loop.json")), ContainsSubstring("symbolic links"));
}

TEST_CASE_METHOD(folder, "an older file survives a write that runs out of room") {
  std::ofstream{at("run.json")} << "older";
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit tight{100, before.rlim_max};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &tight) == 0);
  const busytime::status written = busytime::write(report, at("run.json"));
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK_THAT(written.error, ContainsSubstring("File too large"));
  CHECK(read_file(at("run.json")) == "older");
  CHECK(names().size() == 1);
}

TEST_CASE_METHOD(folder, "a link is kept and its target written, also one that is not there yet") {
  fs::create_directory(at("results"));
  fs::create_symlink("results/first.json", at("run.json"));
  for (int time = 0; time < 2; ++time) {
    REQUIRE(busytime::write(report, at("run.json")).error.empty());
    CHECK(fs::is_symlink(at("run.json")));
    CHECK(read_file(at("results/first.json")) == busytime::to_json(report));
  }
}

TEST_CASE_METHOD(folder, "a pipe is written in place, and one without a reader is an error") {
  REQUIRE(mkfifo(at("run.txt").c_str(), 0600) == 0);
  CHECK_FALSE(busytime::write(report, at("run.txt")).ok());
  const int reader = open(at("run.txt").c_str(), O_RDONLY | O_NONBLOCK);
  REQUIRE(busytime::write(samples::small(), at("run.txt")).error.empty());
  char received[4096] = {};
  CHECK(read(reader, received, sizeof received - 1) > 0);
  close(reader);
  CHECK(received == busytime::to_text(samples::small()));
  CHECK(fs::is_fifo(at("run.txt")));
}

TEST_CASE_METHOD(folder, "the file that stdout goes to is added to, not replaced") {
  std::ofstream{at("log.txt")} << "earlier\n";
  fs::create_symlink("/dev/stdout", at("run.json"));
  std::fflush(stdout);
  const int saved = dup(STDOUT_FILENO);
  const int log = open(at("log.txt").c_str(), O_WRONLY | O_APPEND);
  dup2(log, STDOUT_FILENO);
  const busytime::status written = busytime::write(report, at("run.json"));
  busytime::detail::new_file pieces{at("run.json")};
  pieces.write("one ");
  std::puts("the program's");
  pieces.write("line");
  const int error = pieces.finish();
  dup2(saved, STDOUT_FILENO);
  close(saved);
  close(log);
  CHECK(written.error.empty());
  CHECK(error == 0);
  CHECK(read_file(at("log.txt")) ==
        "earlier\n" + busytime::to_json(report) + "the program's\none line");
}

TEST_CASE_METHOD(folder, "threads that write one path leave one whole file") {
  std::vector<busytime::status> outcomes(8);
  std::vector<std::thread> threads;
  threads.reserve(outcomes.size());
  for (busytime::status& outcome : outcomes) {
    threads.emplace_back([&] { outcome = busytime::write(report, at("run.json")); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const busytime::status& outcome : outcomes) CHECK(outcome.error.empty());
  CHECK(read_file(at("run.json")) == busytime::to_json(report));
  CHECK(names().size() == 1);
}

TEST_CASE_METHOD(folder, "print writes the text, and returns a failure instead of dying of it") {
  std::FILE* file = std::fopen(at("out").c_str(), "w");
  CHECK(busytime::print(report, file).ok());
  CHECK(read_file(at("out")) == busytime::to_text(report));
  std::fclose(file);

  CHECK_THAT(busytime::print(report, nullptr).error, ContainsSubstring("null"));

  file = std::fopen("/dev/full", "r+");
  REQUIRE(file != nullptr);
  CHECK_THAT(busytime::print(report, file).error, ContainsSubstring("No space left"));
  std::fclose(file);

  int ends[2];
  REQUIRE(pipe(ends) == 0);
  close(ends[0]);
  file = fdopen(ends[1], "w");
  CHECK_THAT(busytime::print(report, file).error, ContainsSubstring("Broken pipe"));
  std::fclose(file);
}
