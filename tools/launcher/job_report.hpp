// For --job: the processes write their reports into the launcher's folder, and busytime-report
// merges them when the program has ended.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <busytime/detail/os/file.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "command_line.hpp"
#include "default_action.hpp"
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
  const pid_t child = fork();
  if (child < 0)
    throw std::system_error{errno, std::generic_category(), "cannot start " + reporter};
  if (child == 0) {
    // The launcher blocks signals to forward them, but Ctrl-C must end a long merge.
    const sigset_t none = set_of_signals({});
    sigprocmask(SIG_SETMASK, &none, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execv(arguments[0], arguments.data());
    std::perror(arguments[0]);
    _exit(1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) psignal(WTERMSIG(status), "busytime-run: merging the ranks' reports");
  std::ifstream file{text};
  if (!command.quiet) {
    busytime::detail::write_stream(stderr, std::string{std::istreambuf_iterator<char>{file}, {}});
  }
  return status == 0;
}

}  // namespace launcher
