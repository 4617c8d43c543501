// What the text report shows first, folds and leaves out.
#include <busytime/report/write.hpp>
#include <cstdio>
#include <string>
#include <vector>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "text_checks.hpp"

using busytime::causes;
using busytime::idle_cause;
using busytime::ordering;
using busytime::to_text;
using Catch::Matchers::ContainsSubstring;
using samples::ms;

TEST_CASE("the text fits 100 lines with everything at its limit, and says what it left out") {
  const busytime::report report = samples::huge();
  const std::string text = to_text(report);
  INFO(text);
  CHECK(lines_of(text).size() <= 100);
  for (const std::string& line : lines_of(text)) CHECK(line.size() <= 100);
  for (const char* part : {"INCOMPLETE", "GPU 7: ", "  5. blocked", "\nphase bjb ", "\nfusion_a",
                           "\nleft out: ", "31 warnings", "BUSYTIME_FULL=1"}) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
}

TEST_CASE("the account and the findings come before the tables") {
  CHECK_THAT(
      single_spaced(samples::full()),
      ContainsSubstring("kernels 64.7%, only copies 20.0%, idle 15.3% of the 200 ms from first "
                        "to last operation idle: api_call 24.0 ms, synchronization 6.00 ms, "
                        "launch 600 us 24.0 ms in 100 gaps: inside cudaFree, in step 6.00 ms "
                        "in 99 gaps: host code after cudaStreamSynchronize findings 1."));
}

TEST_CASE("numbered siblings are added up, and have no median") {
  const std::string text = single_spaced(samples::numbered());
  for (const char* part :
       {"scope calls ops busy gaps ", "XlaModule:#hlo_module=jit_f,program_id=*# 1000 15000 1.50 s",
        "aten::mul, op_id = *, seq = 7 15000 15000 1.50 s", "evaluate 1 1 2.00 ms",
        "500 ms in 1000 gaps: host code after", "the rows of 16000 folded scopes"}) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
}

TEST_CASE("a few numbered siblings stay apart, and an unknown part makes their total unknown") {
  std::vector<busytime::scope_row> rows;
  for (const char* name : {"conv1", "conv2", "conv3"})
    rows.push_back(samples::row({name}, 1, 1, 1));
  CHECK_THAT(single_spaced(samples::program(rows, 9)), ContainsSubstring("conv2 1 1 1.00 ms"));
  rows.push_back(samples::row({"conv10"}, 1, 1, 1));
  CHECK_THAT(single_spaced(samples::program(rows, 9)), ContainsSubstring("conv* 4 4 4.00 ms"));
  CHECK_THAT(single_spaced(samples::program(rows, 9), in_full()),
             ContainsSubstring("conv10 1 1 1.00 ms") && !ContainsSubstring("left out"));
  rows[3].busy.reset();
  rows[3].reason = "its records were untimed";
  CHECK_THAT(single_spaced(samples::program(rows, 9)),
             ContainsSubstring("conv* 4 4 n/a") && ContainsSubstring("conv*: its records were"));
}

TEST_CASE("a subtree without GPU work is folded, unless a filter asks for it") {
  const busytime::report report =
      samples::program({samples::row({"load"}, 1, 0, 0), samples::row({"load", "parse"}, 1, 0, 0),
                        samples::row({"solve"}, 1, 1, 1)},
                       9);
  CHECK_THAT(single_spaced(report), ContainsSubstring("load 1 0") && !ContainsSubstring("parse") &&
                                        ContainsSubstring("left out: 1 scope."));
  CHECK_THAT(single_spaced(report, {false, 0, "parse", ""}), ContainsSubstring("parse 1 0"));
}

TEST_CASE("streams that did the same work share a row") {
  busytime::scope_row row = samples::row({"fan"}, 1, 1000, 1);
  row.streams[0].operations = 1;
  for (std::uint32_t id = 14; id < 1013; ++id) {
    row.streams.push_back({{0, id, {}}, 1, ms(0.99), ms(0.99), {}, {}});
  }
  const busytime::report report = samples::program({row}, 9);
  CHECK_THAT(single_spaced(report), ContainsSubstring("| stream 13, and 999 alike 1 1.00 ms"));
  CHECK_THAT(single_spaced(report, in_full()), ContainsSubstring("| stream 1012 1 990 us"));
}

TEST_CASE("depth, filter and domain choose scopes, with their ancestors") {
  const auto names = [](const busytime::text_options& options) {
    std::string found;
    const std::string text = to_text(samples::full(), options);
    for (const char* name : {"step", "  upload", "  sort", "(unscoped)"}) {
      if (text.find("\n" + std::string{name} + "  ") != std::string::npos) found += name;
    }
    return found;
  };
  const bool full = GENERATE(false, true);
  CHECK(names({full, 0, "", ""}) == "step  upload  sort(unscoped)");
  CHECK(names({full, 1, "", ""}) == "step(unscoped)");
  CHECK(names({full, 0, "p/up", ""}) == "step  upload");
  CHECK(names({full, 1, "upload", ""}) == "step");
  CHECK(names({full, 0, "", "CCCL"}) == "step  sort");
  CHECK_THAT(single_spaced(samples::full(), {full, 0, "upload", "CCCL"}),
             ContainsSubstring("no scope was selected") && ContainsSubstring("4 scopes"));
}

TEST_CASE("a saturated GPU's own queue is no news, and delay is shown per call") {
  busytime::scope_row row = samples::row({"solve"}, 100, 200, 999);
  samples::add_blocker(row, {"solve"}, ordering::stream, 0, 50000);
  samples::add_blocker(row, {"solve", "halo"}, ordering::event, 200, 0);
  busytime::report report = samples::program({row}, 1200);
  report.devices[0].account = samples::account(999, {{idle_cause::launch, {}, "", ms(1), 200}});
  CHECK_THAT(single_spaced(report), ContainsSubstring(" 500 ms ") && !ContainsSubstring("50.0 s") &&
                                        !ContainsSubstring("waited") &&
                                        !ContainsSubstring("idle:"));
  CHECK_THAT(
      single_spaced(report, in_full()),
      ContainsSubstring("delay per call: dependency 500 ms") && !ContainsSubstring("50.0 s"));

  samples::add_blocker(report.scopes[0], {"other"}, ordering::none, 300, 0);
  CHECK_THAT(single_spaced(report), ContainsSubstring("behind hog in other"));
}

TEST_CASE("a wait that is negligible for the program is listed only in full") {
  busytime::scope_row tiny = samples::row({"tiny"}, 1, 2, 0.1);
  samples::add_gaps(tiny, &causes::host, 0.5);
  const busytime::report report = samples::program({samples::row({"big"}, 1, 1, 100), tiny}, 200);
  CHECK_THAT(single_spaced(report), !ContainsSubstring("waited"));
  CHECK_THAT(single_spaced(report, in_full()), ContainsSubstring("tiny gaps host 500 us"));
}

TEST_CASE("a program without scopes is told why its GPU idled") {
  busytime::report report = samples::program({samples::row({"(unscoped)"}, 0, 9, 2)}, 20);
  report.devices[0].account =
      samples::account(2, {{idle_cause::api_call, {}, "cudaMalloc", ms(8), 8}});
  CHECK_THAT(single_spaced(report), ContainsSubstring("idle 80.0%") &&
                                        ContainsSubstring("8.00 ms in 8 gaps: inside cudaMalloc"));
}

TEST_CASE("without CUPTI, host and elapsed time decide which scopes matter") {
  busytime::report report = samples::events_only();
  busytime::scope_row row = report.scopes[0];
  row.elapsed.reset();
  for (std::size_t i = 1; i <= 200; ++i) {
    row.path = {i == 200 ? "slowest" : std::string(i, 'x')};
    row.host = ms(i == 200 ? 9 : 0.5);
    report.scopes.push_back(row);
  }
  CHECK_THAT(single_spaced(report), ContainsSubstring("solve 2") &&
                                        ContainsSubstring("slowest 2 n/a n/a 9.00 ms 4.50 ms") &&
                                        ContainsSubstring("161 scopes"));
}

TEST_CASE("each of a kernel's launch configurations shows its time") {
  CHECK_THAT(single_spaced(samples::special_launches()),
             ContainsSubstring("400 us in 10 calls: grid 1056") &&
                 ContainsSubstring("100 us in 1 call: grid 65536"));
}

TEST_CASE("print and write obey the options, and JSON ignores them") {
  const support::scratch folder;
  const busytime::report report = samples::full();
  const busytime::text_options options{true, 1, "", ""};
  REQUIRE(to_text(report, options) != to_text(report));
  REQUIRE(busytime::write(report, folder / "run.txt", options).ok());
  CHECK(support::read_file(folder / "run.txt") == to_text(report, options));
  REQUIRE(busytime::write(report, folder / "run.json", options).ok());
  CHECK(support::read_file(folder / "run.json") == busytime::to_json(report));
  std::FILE* file = std::fopen((folder / "printed").c_str(), "we");
  CHECK(busytime::print(report, options, file).ok());
  std::fclose(file);
  CHECK(support::read_file(folder / "printed") == to_text(report, options));
}
