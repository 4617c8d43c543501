// busytime-report: prints or converts a JSON report or a recording. It needs no GPU.
#include <iconv.h>

#include <busytime/detail/formats/formats.hpp>
#include <busytime/replay.hpp>
#include <busytime/results.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "../common/flags.hpp"
#include "reader.hpp"

namespace {

namespace detail = busytime::detail;
using reports::bad_input;

constexpr int failed = 1, misused = 2;

struct request {
  std::string input;
  std::vector<std::string> outputs;
  busytime::text_options text;
  std::string answer;  ///< to --help or --version
};

void say(const std::string& message) {
  std::fprintf(stderr, "busytime-report: %s\n", detail::printable(message).c_str());
}

std::string help(const std::vector<flags::flag>& all) {
  return "usage: busytime-report [options] FILE\n\n"
         "Prints or converts a JSON report, or a recording that BUSYTIME_RECORD made. It needs no "
         "GPU.\n"
         "A FILE of - is a JSON report on standard input.\n\n" +
         flags::describe(all) + "\nThe ending of an output picks its format:\n" +
         flags::describe_formats() +
         "\nBUSYTIME_FULL, BUSYTIME_DEPTH, BUSYTIME_FILTER and BUSYTIME_DOMAIN work as their flags "
         "do.\n";
}

void check_output(const std::string& path, const std::string& input) {
  using namespace detail::output;
  std::error_code either_is_missing;
  if (std::filesystem::equivalent(path, input == "-" ? "/dev/stdin" : input, either_is_missing)) {
    throw flags::usage_error{cannot_write(path, "it is the file that is being read").error};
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
  all.push_back(
      {"help", "", "show this help", [&](const char*) { asked.answer = help(all); }, 'h'});
  all.push_back({"version", "", "show the version",
                 [&](const char*) { asked.answer = "busytime-report " BUSYTIME_VERSION "\n"; }});
  const int first = flags::read(argc, argv, all, flags::order::any);
  if (!asked.answer.empty()) return asked;
  if (first == argc) throw flags::usage_error{"name a JSON report or a recording"};
  if (first + 1 < argc) {
    throw flags::usage_error{"it reads one file, and was given " + std::to_string(argc - first) +
                             "; an output goes after -o"};
  }
  detail::option_values unused;
  for (const std::string& problem : detail::read_environment(unused)) say(problem);
  asked.input = argv[first];
  for (const std::string& path : asked.outputs) check_output(path, asked.input);
  return asked;
}

/// Appends up to `most` bytes.
void read_more(std::FILE* from, std::string& to, std::size_t most) {
  char block[1 << 16];
  while (const std::size_t size = std::fread(block, 1, std::min(most, sizeof block), from)) {
    to.append(block, size);
    most -= size;
  }
  if (std::ferror(from) != 0) throw bad_input{std::strerror(errno)};
}

/// PowerShell's ">" writes UTF-16.
std::string from_utf16(std::string bytes) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char *in = bytes.data(), *out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw bad_input{"it is UTF-16, which this system can't convert; save it as UTF-8"};
  }
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) throw bad_input{"it begins as UTF-16, but is cut short or damaged"};
  text.resize(text.size() - out_left);
  return text;
}

/// Without a byte-order mark.
std::string_view unmarked(std::string_view text) {
  return text.substr(detail::starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
}

/// Without white space at its start.
std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

bool is_recording(std::string_view start) {
  return detail::starts_with(trimmed(unmarked(start)), "busytime-recording");
}

busytime::replayed load(const std::string& path) {
  const bool is_piped = path == "-";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
      is_piped ? stdin : std::fopen(path.c_str(), "re"), &std::fclose};
  if (!file) throw bad_input{std::strerror(errno)};
  std::string bytes;
  read_more(file.get(), bytes, 4096);
  if (is_recording(bytes)) {
    if (!is_piped && std::filesystem::is_regular_file(path)) return busytime::replay(path);
    throw bad_input{"a recording must be named as a regular file, and can't come through a pipe"};
  }
  const bool is_utf16 =
      detail::starts_with(bytes, "\xff\xfe") || detail::starts_with(bytes, "\xfe\xff");
  if (!is_utf16 && bytes.find('\0') != std::string::npos) {
    throw bad_input{
        "it is not text in UTF-8: it may be compressed, or UTF-16 with no byte-order mark"};
  }
  read_more(file.get(), bytes, SIZE_MAX);
  if (is_utf16) bytes = from_utf16(std::move(bytes));
  if (is_recording(bytes)) throw bad_input{"it is a recording in UTF-16; save it as UTF-8"};
  const std::string_view start = trimmed(unmarked(bytes));
  if (start.empty()) throw bad_input{"it is empty"};
  if (start[0] != '{' && start[0] != '[') {
    throw bad_input{"it is neither a JSON report nor a recording: it begins with \"" +
                    detail::printable(start.substr(0, 24)) + '"'};
  }
  return {{}, reports::from_json(unmarked(bytes))};
}

int run(const request& asked) {
  busytime::replayed loaded;
  try {
    loaded = load(asked.input);
  } catch (const bad_input& why) {
    loaded.outcome.error = "cannot read " + asked.input + ": " + why.what();
  }
  int code = 0;
  const auto check = [&](const busytime::status& outcome) {
    if (outcome) return;
    say(outcome.error);
    code = failed;
  };
  // A damaged recording still gives what came before the fault, marked as incomplete.
  if (loaded.outcome || !loaded.result.scopes.empty() || !loaded.result.devices.empty()) {
    if (asked.outputs.empty()) check(busytime::print(loaded.result, asked.text, stdout));
    for (const std::string& path : asked.outputs) {
      check(busytime::write(loaded.result, path, asked.text));
    }
  }
  check(loaded.outcome);
  return code;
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
