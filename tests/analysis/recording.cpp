// The recording format: what is written is read back, and a bad file is named as such.
#include <busytime/replay.hpp>
#include <busytime/report/write.hpp>
#include <fstream>
#include <sstream>

#include "recorded.hpp"
#include "simulator.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr run_record everything{origin, true, true, true, true};

std::string recording_of(const std::vector<batch>& batches) {
  std::string text;
  record_run(text, everything);
  for (const batch& next : batches) record_batch(text, next);
  return text;
}

busytime::replayed replay_text(const std::string& text) {
  const support::scratch directory;
  std::ofstream{directory / "run.recording"} << text;
  return busytime::replay(directory / "run.recording");
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Written as docs/recordings.md describes it, and not by the library.
const std::string sample = R"(busytime-recording 2
run 1000000000 1 0 0 0
batch 1100000000 0 0 0
text "cuLaunchKernel"
text "_Z4fillv"
site 0 12 "two %22words%22" "main.cu"
work 0 1 1 0 1 1 1 32 1 1 16 0 0 32 0 0 0
device 0 132 2048 "GPU"
open 9000000 0 0 1 0 1
enter 8000000 0 3 0 0 7
leave 7990000 0 0 4294967303 0 0
close 7000000 0 0 1 0 0
op 7980000 7000000 7 0 4294967303 0 1000
end
batch 1200000000 0 0 0
end
)";

TEST_CASE("a replay gives the report that the live analysis gave") {
  const std::uint64_t seed = GENERATE(1U, 2U, 3U, 4U);
  std::vector<batch> batches = deliver(simulate(seed, 400).records, seed);
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  batches[0].sites[0].name = every_byte;
  batches[0].sites[1].file.clear();
  batches[0].stream_names.push_back({stream{2}.key(), "100% \"side\""});
  batch& last = batches.back();
  last.samples.push_back({last.now - 9, last.now, 4096, every_subject,
                          static_cast<std::uint32_t>(paging_cause::eviction), counter::to_host});
  last.notes.push_back({last.now, 0, api_note{5 * us, 0}});
  last.operations.push_back({INT64_MIN, INT64_MAX, 1, 0, 1, 5, 0});
  last.dropped = 2;
  last.unknown = 3;
  last.delivered = never;

  test_analyzer live{everything};
  for (const batch& next : batches) live.ingest(next);
  busytime::report want = live.report();
  want.recording = true;
  const busytime::replayed got = replay_text(recording_of(batches) + "exit \"\"\n");
  CHECK(got.outcome.error.empty());
  CHECK((busytime::to_json(got.result) == busytime::to_json(want)));
}

TEST_CASE("a recording is complete only if it says that its run ended so") {
  record_writer program;
  program.launch({1}, program.kernel("kernel"), 10 * us, 20 * us);
  const auto [ending, reason] =
      GENERATE(table<std::string, std::string>({{"exit \"\"\n", ""},
                                                {"", "the recording ends before the run did"},
                                                {"exit \"it broke\"\n", "it broke"}}));
  const busytime::replayed got = replay_text(recording_of({program.next_batch()}) + ending);
  CHECK(got.outcome.error.empty());
  CHECK(got.result.complete == reason.empty());
  CHECK(got.result.reason == reason);
  CHECK(ns(row(got.result, "(unscoped)").busy) == 10 * us);
}

TEST_CASE("a recording of version 1 gives the same report as one of version 2") {
  const busytime::replayed old =
      replay_text(replaced(replaced(sample, "recording 2", "recording 1"), " 32 0 0 0\n", " 32\n"));
  CHECK(old.outcome.error.empty());
  CHECK(old.result.complete);
  CHECK(ns(row(old.result, "two \"words\"").busy) == 980 * us);
  CHECK((busytime::to_json(old.result) == busytime::to_json(replay_text(sample).result)));
}

TEST_CASE("the events of unified memory in a recording of version 1 keep their meaning") {
  std::string old =
      replaced(replaced(sample, "recording 2", "recording 1"), " 32 0 0 0\n", " 32\n");
  old = replaced(old, "run 1000000000 1 0 0", "run 1000000000 1 0 1");
  std::string events;
  for (const char* fields : {"0 2 4096", "1 4 8192", "2 5 64", "3 0 7", "4 0 1", "5 0 1"}) {
    events += std::string{"paging 7500000 7490000 "} + fields + '\n';
  }
  const busytime::replayed got = replay_text(replaced(old, "op 7980000", events + "op 7980000"));
  REQUIRE(got.outcome.error.empty());
  const auto& figures = row(got.result, "two \"words\"").unified_memory.value();
  std::map<std::string, std::uint64_t> bytes;
  for (const auto& each : figures.migrations) bytes[each.direction + ' ' + each.cause] = each.bytes;
  CHECK(bytes == decltype(bytes){{"HtoD coherence", 4096},
                                 {"DtoH eviction", 8192},
                                 {"DtoD access counters", 64}});
  CHECK(std::tuple{figures.gpu_fault_groups, figures.cpu_faults, figures.thrashing} ==
        std::tuple{7U, 1U, 1U});
  CHECK(ns(figures.gpu_fault_time) == 10 * us);
}

TEST_CASE_METHOD(record_writer, "what version 2 added is written and read back") {
  define({work_kind::kernel, text("parent"), text("warps"), 0, {}, {}, 0, 0, 0, 4, 16, 0, true});
  note(stream_destroyed_note{stream{5}.key()});
  note(context_destroyed_note{3});
  const support::scratch directory;
  std::ofstream{directory / "run.recording"} << recording_of({next_batch()});
  const batch got = read_recording(directory / "run.recording").batches.at(0);
  REQUIRE((got.works.size() == 1 && got.notes.size() == 2));
  CHECK(got.works[0].multiprocessors == 16);
  CHECK(got.works[0].launches_from_device);
  CHECK(got.notes[0].kind == note_kind::stream_destroyed);
  CHECK(got.notes[0].stream_destroyed().stream == stream{5}.key());
  CHECK(got.notes[1].kind == note_kind::context_destroyed);
  CHECK(got.notes[1].context_destroyed().context == 3);
}

const std::string sampled = R"(busytime-recording 3
run 1000000000 1 0 0 0 0 0 1 1 1 1
batch 1100000000 0 0 0
text "cuLaunchKernel"
text "_Z4fillv"
text "read"
site 0 12 "step" "main.cu"
work 0 1 1 0 1 1 1 32 1 1 16 0 0 32 0 0 0 0
device 0 132 2048 "GPU"
open 9000000 0 0 1 0 1
allocated 8500000 0 0 1 4096 0
declared 8400000 0 1 0 5000 0
enter 8000000 0 3 0 0 7
leave 7990000 0 0 4294967303 0 0
close 7000000 0 0 1 0 0
freed 6000000 0 0 1 0 0
op 7980000 7000000 7 0 4294967303 0 1000
sample dram_read 8000000 7000000 0 0 123456
sample energy 100000000 0 0 0 30000000
sample system_call 50000000 10000000 0 2 40000000
sampler energy 0 0 "it broke"
end
)";

TEST_CASE("version 3 has samples, their sources' troubles, allocations and declared work") {
  const busytime::replayed got = replay_text(sampled);
  REQUIRE(got.outcome.error.empty());
  const busytime::scope_row& step = row(got.result, "step");
  CHECK(step.counters.value().dram_read_bytes == 123456U);
  CHECK(step.memory.value().peak_bytes == 4096);
  CHECK(step.work.value().flops == 5000);
  CHECK(got.result.devices.at(0).energy.value().joules.value() == Approx(30));
  CHECK(got.result.devices[0].memory.value().held_bytes == 0);
  CHECK(got.result.host_threads.value().system_calls.at(0).name == "read");
  CHECK(got.result.sources.energy.reason == "it broke");
}

TEST_CASE("what version 3 added is written as it was read") {
  const support::scratch directory;
  std::ofstream{directory / "run.recording"} << sampled;
  const recorded read = read_recording(directory / "run.recording");
  std::string written;
  record_run(written, read.run);
  record_batch(written, read.batches.at(0));
  const std::string with_local_memory = replaced(sampled, " 32 0 0 0 0\n", " 32 0 0 0 0 0\n");
  CHECK(replaced(written, " \"\"", "") ==
        replaced(with_local_memory, "recording 3", "recording 4"));
}

TEST_CASE("a damaged sample is named") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {"sample dram_read", "sample sunshine", "line 18: "},
      {"7000000 0 0 123456", "7000000 4000000000 0 123456", "line 18: "},
      {" 123456", "", "line 18: "},
      {"0 2 40000000", "0 3 40000000", "line 20: text 3"},
      {"sampler energy", "sampler wind", "line 21: "},
      {"0 1 4096 0", "0 1 4096 4000000000", "line 11: "},
  }));
  CHECK_THAT(replay_text(replaced(sampled, from, to)).outcome.error, ContainsSubstring(message));
}

TEST_CASE("a recording is read as editors and Windows save it") {
  const std::vector<std::string> forms{sample, replaced(sample, "\n", "\r\n"),
                                       "\xEF\xBB\xBF" + sample, replaced(sample, "\n", " \n\n"),
                                       sample.substr(0, sample.size() - 1)};
  const busytime::replayed got = replay_text(forms[GENERATE(range(0U, 5U))]);
  CHECK(got.outcome.error.empty());
  CHECK(got.result.recording);
  CHECK(ns(row(got.result, "two \"words\"").busy) == 980 * us);
  CHECK(got.result.kernels.at(0).name == "fill()");
  CHECK(ns(got.result.wall) == 200 * ms);
}

TEST_CASE("a file that is no recording of this version gets a status that says so") {
  CHECK_THAT(busytime::replay("/no/such.recording").outcome.error,
             ContainsSubstring("/no/such.recording: No such file"));
  CHECK_THAT(busytime::replay("/").outcome.error, ContainsSubstring("Is a directory"));
  CHECK_THAT(replay_text(std::string(1000000, '\0')).outcome.error, ContainsSubstring("line 1"));
  CHECK_THAT(replay_text("").outcome.error, ContainsSubstring("not a recording"));
  CHECK_THAT(replay_text("{\"schema\": 1}").outcome.error, ContainsSubstring("not a recording"));
  const busytime::replayed later = replay_text(replaced(sample, "recording 2", "recording 5"));
  CHECK_THAT(later.outcome.error, ContainsSubstring("version 5"));
  CHECK_THAT(later.outcome.error, ContainsSubstring("reads versions 1 to 4"));
  CHECK_FALSE(later.result.complete);
}

TEST_CASE("a damaged line is named") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {"\n", "\r", "line 1: lines must end in LF or CRLF"},
      {"site 0 12", "site 1 12", "line 6: site 1 has not been defined"},
      {"%22\"", "%2\"", "line 6: % is not followed"},
      {"\"main.cu\"", "main.cu", "line 6: a name in quotes"},
      {"work 0 1 1", "work 0 2 1", "line 7: text 2 has not been defined"},
      {"work 0", "work 3", "line 7: the kind"},
      {" 32 0 0 0\n", " 32\n", "line 7: the count of multiprocessors is missing"},
      {" 32 0 0 0\n", " 32 0 2 0\n", "line 7: the device launch flag"},
      {"recording 2", "recording 1", "line 7: it has too many fields"},
      {"device 0", "device 4000000000", "line 8: the device"},
      {"0 0 1 0 1", "0 0 1 0 2", "line 9: site 2"},
      {"open 9000000", "open 900000000000000000", "line 9: a time is over a year"},
      {"0 3 0 0 7", "0 3 0 5 7", "line 10: text 5"},
      {"0 3 0 0 7", "70000 3 0 0 7", "line 10: the thread"},
      {"leave", "depart", "line 11: it begins with no known word"},
      {"7 0 4294967303", "7 1 4294967303", "line 13: work 1"},
      {" 1000\n", " 1,000\n", "line 13: the size"},
      {" 1000\n", "\n", "line 13: the size is missing"},
      {" 1000\n", " 1000 1\n", "line 13: it has too many fields"},
  }));
  const busytime::replayed got = replay_text(replaced(sample, from, to));
  CHECK_THAT(got.outcome.error, ContainsSubstring(message));
  CHECK_FALSE(got.result.complete);
}

TEST_CASE("a recording that is cut inside a batch says so, and keeps the batches before") {
  const std::size_t first = sample.find("batch"), second = sample.rfind("batch");
  for (std::size_t size = first + 1; size < sample.size() - 1; ++size) {
    if (size == second - 1 || size == second) continue;
    const busytime::replayed got = replay_text(sample.substr(0, size));
    CAPTURE(size);
    REQUIRE_THAT(got.outcome.error, ContainsSubstring("cut short"));
    REQUIRE(got.result.scopes.size() == (size > second ? 1 : 0));
  }
}

TEST_CASE("whatever happens to its lines, a recording gives a report or names a line") {
  const std::vector<std::string> numbers{
      "0",     "1",          "2",          "7",         "255",
      "65535", "4294967295", "4294967297", "-40000000", "9223372036854775807"};
  int accepted = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::vector<std::string> lines;
    std::istringstream text{recording_of(deliver(simulate(seed, 200).records, seed))};
    for (std::string line; std::getline(text, line);) lines.push_back(line + '\n');
    random_source rng{seed};
    for (int edits = 0; edits < 40; ++edits) {
      std::string& line = rng.pick(lines);
      const std::string& other = rng.pick(lines);
      const auto is_record = [](const std::string& each) {
        return std::count(each.begin(), each.end(), ' ') > 5 && each.find("work") != 0;
      };
      if (!is_record(line) || !is_record(other)) continue;
      const std::size_t field = line.find(' ', rng.below(line.rfind(' '))) + 1;
      if (rng.one_in(4)) {
        line.replace(field, line.find_first_of(" \n", field) - field, numbers[rng.below(10U)]);
      } else {
        line = rng.one_in(2) ? other : "";
      }
    }
    std::string damaged;
    for (const std::string& line : lines) damaged += line;
    const busytime::replayed got = replay_text(damaged);
    CAPTURE(seed);
    if (!got.outcome) REQUIRE_THAT(got.outcome.error, ContainsSubstring(": line "));
    for (const busytime::scope_row& each : got.result.scopes) REQUIRE(each.busy <= each.sum);
    accepted += got.outcome ? 1 : 0;
  }
  CHECK(accepted > 20);
}

}  // namespace
}  // namespace sim
