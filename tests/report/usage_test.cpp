// Counters, energy, memory, the host's time and declared work in the text report.
#include "samples.hpp"
#include "support/catch.hpp"
#include "text_checks.hpp"

using Catch::Matchers::ContainsSubstring;

TEST_CASE("each source has a table, which marks estimates and says what is missing") {
  const std::string text = single_spaced(samples::with_usage());
  for (const char* part :
       {"step 2.79 GiB 954 MiB 81% 97% 62% 12% 0% 90% bound by memory",
        "step/sort ~2.79 GiB ~954 MiB ~81% ~97% ~62% ~12% ~0% 50% too small for the GPU",
        "100% bound by latency", "No figures for 1 other scope",
        "step 40.0 J 100 ms 400 W 1.76 GHz 25.0 ms 95%", "(outside every scope) 30.0 J",
        R"(* NVML gave <img src=x onerror=alert(1)>\x1b[31m)", "step 200 300 MiB 2.00 MiB",
        "1.00 MiB held now, and 3.00 MiB at the peak: step 2.00 MiB",
        "step 10.0 ms 2.00 ms 17.0 ms 1.00 ms 90% in read 17.0 ms", "read 15.0% 30.0 ms",
        "step 7.45 GiB 2.00 TFLOP 40.0 ms 200 GB/s 50.0 TFLOP/s"}) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
  for (const std::string& line : lines_of(busytime::to_text(samples::with_usage()))) {
    CHECK(line.size() <= 100);
    CHECK(line.find('\x1b') == std::string::npos);
  }
}

TEST_CASE("a source without figures has one line, and one that was not asked for has none") {
  busytime::report report = samples::small();
  report.sources.counters = {true, "this user may not read them"};
  report.sources.memory.asked = true;
  CHECK_THAT(single_spaced(report), ContainsSubstring("counters: this user may not read them") &&
                                        ContainsSubstring("memory: no allocations") &&
                                        !ContainsSubstring("energy"));
}

TEST_CASE("the usage of numbered siblings is added up, unless one of them lacks it") {
  const busytime::scope_row model = samples::with_usage().scopes[0];
  std::vector<busytime::scope_row> rows;
  for (const char* name : {"conv1", "conv2", "conv3", "conv4"}) {
    rows.push_back(samples::row({name}, 1, 1, 1));
    rows.back().counters = model.counters;
    rows.back().energy = model.energy;
    rows.back().memory = model.memory;
  }
  rows[0].counters->tensor = 0.8;
  rows[0].counters->verdict = busytime::verdict::tensor_cores;
  rows[1].energy->estimate = true;
  const auto text = [&] {
    busytime::report report = samples::program(rows, 9);
    report.sources = samples::with_usage().sources;
    return single_spaced(report);
  };
  CHECK_THAT(text(), ContainsSubstring("conv* 11.2 GiB 3.73 GiB 81% 97% 62% 12% 20% 90% mixed") &&
                         ContainsSubstring("conv* ~160 J ~400 ms ~400 W") &&
                         ContainsSubstring("conv* 800 1.17 GiB 2.00 MiB"));
  rows[2].energy.reset();
  CHECK_THAT(text(), !ContainsSubstring(" J "));
}
