// busytime-report: prints or converts reports and recordings, and merges a job's. It needs no GPU.
#include <busytime/detail/formats/formats.hpp>
#include <busytime/mpi/write.hpp>
#include <busytime/results.hpp>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "../common/flags.hpp"
#include "input.hpp"
#include "job.hpp"

namespace {

namespace detail = busytime::detail;

constexpr int failed = 1, misused = 2;

struct request {
  std::vector<std::string> inputs, outputs;
  bool is_job = false;
  busytime::text_options text;
  std::string answer;  ///< to --help or --version
};

void say(const std::string& message) {
  std::fprintf(stderr, "busytime-report: %s\n", detail::printable(message).c_str());
}

std::string help(const std::vector<flags::flag>& all) {
  return "usage: busytime-report [options] FILE...\n\n"
         "Prints or converts a JSON report, or a recording that BUSYTIME_RECORD made. It needs no "
         "GPU.\n"
         "Several files are the ranks of one job, whose report is .txt, .json or .html.\n"
         "A FILE of - is a JSON report on standard input.\n\n" +
         flags::describe(all) + "\nThe ending of an output picks its format:\n" +
         flags::describe_formats() +
         "\nBUSYTIME_FULL, BUSYTIME_DEPTH, BUSYTIME_FILTER and BUSYTIME_DOMAIN work as their flags "
         "do.\n";
}

void check_output(const std::string& path, const request& asked) {
  using namespace detail::output;
  std::error_code either_is_missing;
  for (const std::string& input : asked.inputs) {
    if (std::filesystem::equivalent(path, input == "-" ? "/dev/stdin" : input, either_is_missing)) {
      throw flags::usage_error{cannot_write(path, "it is the file that is being read").error};
    }
  }
  if (const std::string why = why_no_job_file(path); asked.is_job && !why.empty()) {
    throw flags::usage_error{cannot_write(path, why).error};
  }
  if (detail::report_ending(path).empty()) {
    throw flags::usage_error{cannot_write(path, unknown_ending(report_formats)).error};
  }
}

request read_command_line(int argc, char** argv) {
  request asked;
  std::vector<flags::flag> all = flags::of_text(asked.text);
  all.insert(all.begin(),
             {"output", "FILE", "write the report to FILE instead of printing it; may be repeated",
              [&](const char* path) { asked.outputs.emplace_back(path); }, 'o'});
  all.push_back({"job", "", "report on a job even if it has only one file",
                 [&](const char*) { asked.is_job = true; }});
  all.push_back(
      {"help", "", "show this help", [&](const char*) { asked.answer = help(all); }, 'h'});
  all.push_back({"version", "", "show the version",
                 [&](const char*) { asked.answer = "busytime-report " BUSYTIME_VERSION "\n"; }});
  const int first = flags::read(argc, argv, all, flags::order::any);
  if (!asked.answer.empty()) return asked;
  if (first == argc) throw flags::usage_error{"name a JSON report or a recording"};
  detail::option_values unused;
  for (const std::string& problem : detail::read_environment(unused)) say(problem);
  asked.inputs.assign(argv + first, argv + argc);
  asked.is_job |= asked.inputs.size() > 1;
  for (const std::string& path : asked.outputs) check_output(path, asked);
  return asked;
}

/// A report or a job's. Adds to `errors` what could not be written.
template <class Report>
void put_out(const Report& result, const request& asked, std::vector<std::string>& errors) {
  const auto check = [&](const busytime::status& outcome) {
    if (!outcome) errors.push_back(outcome.error);
  };
  if (asked.outputs.empty()) check(print(result, asked.text, stdout));
  for (const std::string& path : asked.outputs) check(write(result, path, asked.text));
}

int run(const request& asked) {
  std::vector<std::string> errors;
  if (asked.is_job) {
    const busytime::mpi::job_report job = reports::job_of(asked.inputs, errors);
    job.outcome ? put_out(job, asked, errors) : errors.push_back(job.outcome.error);
  } else {
    const reports::input loaded = reports::load(asked.inputs[0]);
    if (loaded.job) put_out(*loaded.job, asked, errors);
    if (loaded.has_result()) put_out(loaded.result, asked, errors);
    if (!loaded.outcome) errors.push_back(loaded.outcome.error);
  }
  for (const std::string& error : errors) say(error);
  return errors.empty() ? 0 : failed;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const request asked = read_command_line(argc, argv);
    if (asked.answer.empty()) return run(asked);
    return std::fputs(asked.answer.c_str(), stdout) < 0 ? failed : 0;
  } catch (const flags::usage_error& why) {
    say(why.what());
    say("see busytime-report --help");
    return misused;
  } catch (const std::bad_alloc&) {
    std::fputs("busytime-report: out of memory\n", stderr);
    return failed;
  }
}
