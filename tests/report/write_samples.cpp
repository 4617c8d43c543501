// Writes each sample report in each format into the given folder, for the tests in Python. With a
// second argument it writes the pages of the large samples instead.
#include <busytime/detail/formats/formats.hpp>
#include <busytime/report/write.hpp>
#include <clocale>
#include <cstdio>
#include <string>
#include <utility>

#include "samples.hpp"
#include "step_sample.hpp"

namespace {

bool write_or_say(const busytime::report& report, const std::string& path) {
  const busytime::status written = busytime::write(report, path);
  if (!written) std::fprintf(stderr, "%s\n", written.error.c_str());
  return written.ok();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const std::string folder = std::string{argv[1]} + "/";
  if (argc > 2) {
    const bool written = write_or_say(samples::numbered(), folder + "numbered.html") &&
                         write_or_say(samples::steps(), folder + "steps.html") &&
                         write_or_say(samples::huge(), folder + "huge.html");
    return written ? 0 : 1;
  }
  // Says how the environment's locale writes a number, so that a test can see that it took effect.
  std::setlocale(LC_ALL, "");
  std::printf("%.1f", 0.5);
  busytime::report labelled = samples::full();
  labelled.sample = 20;
  labelled.recording = true;
  labelled.scale = 20;
  labelled.cost = {0.02, 0.025, samples::ms(5), 7, "no <safe> point came"};
  labelled.scopes[0].untraced_calls = 19 * labelled.scopes[0].calls;
  labelled.scopes[0].untraced_host = 19 * labelled.scopes[0].host;
  labelled.scopes[0].estimated = {20 * labelled.scopes[0].calls, 9000, samples::ms(3400),
                                  samples::ms(170)};
  const std::pair<const char*, busytime::report> reports[] = {
      {"empty", {}},
      {"labelled", labelled},
      {"small", samples::small()},
      {"full", samples::full()},
      {"launches", samples::special_launches()},
      {"usage", samples::with_usage()},
      {"events", samples::events_only()},
      {"hostile", samples::hostile()}};
  for (const auto& [name, report] : reports) {
    for (const auto& format : busytime::detail::output::report_formats) {
      if (busytime::detail::needs_timeline(format.ending) && !report.timeline) continue;
      if (!write_or_say(report, folder + name + std::string{format.ending})) return 1;
    }
  }
}
