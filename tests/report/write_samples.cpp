// Writes each sample report in each format into the given folder, for the tests in Python.
#include <busytime/detail/formats/formats.hpp>
#include <busytime/report/write.hpp>
#include <clocale>
#include <cstdio>
#include <string>
#include <utility>

#include "samples.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  // Says how the environment's locale writes a number, so that a test can see that it took effect.
  std::setlocale(LC_ALL, "");
  std::printf("%.1f", 0.5);
  busytime::report labelled = samples::full();
  labelled.sample = 20;
  labelled.recording = true;
  const std::pair<const char*, busytime::report> reports[] = {
      {"empty", {}},
      {"labelled", labelled},
      {"small", samples::small()},
      {"full", samples::full()},
      {"launches", samples::special_launches()},
      {"events", samples::events_only()},
      {"hostile", samples::hostile()}};
  for (const auto& [name, report] : reports) {
    for (const auto& format : busytime::detail::output::report_formats) {
      if (format.needs_timeline && !report.timeline) continue;
      const busytime::status written =
          busytime::write(report, std::string{argv[1]} + "/" + name + std::string{format.ending});
      if (written) continue;
      std::fprintf(stderr, "%s\n", written.error.c_str());
      return 1;
    }
  }
}
