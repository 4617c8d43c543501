#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace launcher {

struct command_line {
  std::vector<std::string> reports;      ///< "stderr" and absolute paths
  std::vector<std::string> job_reports;  ///< the absolute paths of --job
  bool modules = false;
  bool quiet = false;
  std::map<std::string, std::string> variables;   ///< that flags set, with their values
  std::optional<std::chrono::milliseconds> live;  ///< the period of --live
  int report_signal = 0;
  int report_now = 0;        ///< the process id of another launcher; then there is no program
  char** program = nullptr;  ///< its name and arguments, ended by a null pointer
};

/// For --help and --version, prints the text and exits. Throws for a bad option, and for a report
/// that could not be written, so that the user learns of it before the program's run and not after.
command_line parse(int argc, char** argv);

}  // namespace launcher
