// For --job: the processes write their reports into the launcher's folder, and busytime-report
// merges them when the program has ended.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <busytime/detail/os/file.hpp>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "markers.hpp"

namespace launcher {

/// For BUSYTIME_REPORT, once the folder of markers exists.
inline std::string rank_file_pattern() {
  std::string literal;
  for (const char letter : markers::path_of("")) literal.append(letter == '%' ? 2 : 1, letter);
  if (literal.find(',') != std::string::npos) {
    throw std::runtime_error{"--job needs a TMPDIR without a comma"};
  }
  return literal + "rank.%r.%h.%p.json";
}

/// Returns false if the `reporter` failed, which says why.
inline bool write_job_report(const command_line& command, const std::filesystem::path& folder,
                             const std::string& reporter) {
  const std::string text = folder / "job.txt";
  std::vector<std::string> words{reporter, "--job", "--output=" + text};
  for (const std::string& path : command.job_reports) words.push_back("--output=" + path);
  const std::size_t without_ranks = words.size();
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator{folder, gone}) {
    if (entry.path().extension() == ".json") words.push_back(entry.path());
  }
  if (words.size() == without_ranks) return true;  // the launcher has said why there is none

  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0) {
    waitpid(child, &status, 0);
  }
  std::ifstream file{text};
  if (!command.quiet) {
    busytime::detail::write_stream(stderr, std::string{std::istreambuf_iterator<char>{file}, {}});
  }
  return status == 0;
}

}  // namespace launcher
