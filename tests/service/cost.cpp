// A benchmark of periodic reports: 1,000 scopes, each called 20 times per second, and a report each
// second. For each format it prints the CPU time of the reporting thread, and the longest call.
// Usage: service_cost FOLDER [SECONDS [ENDING]...]    The ending "none" writes no reports.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <busytime/busytime.hpp>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "device.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
namespace fs = std::filesystem;

double cpu_ms(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

double reporting_cpu_ms() {
  for (const fs::directory_entry& thread : fs::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{thread.path() / "comm"} >> name;
    // This is how Linux numbers a thread's CPU clock.
    if (name == "busytime-report") return cpu_ms(-8 * std::stoi(thread.path().filename()) - 2);
  }
  return 0;
}

double background_cpu_ms() {
  return cpu_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_ms(CLOCK_THREAD_CPUTIME_ID);
}

/// Returns the time of each call, from the scope's opening to its closing, in ms.
std::vector<double> serve(const std::vector<std::string>& names, std::chrono::milliseconds time) {
  constexpr auto pace = 50us;
  std::vector<double> calls(static_cast<std::size_t>(time / pace));
  auto due = steady_clock::now();
  for (std::size_t i = 0; i < calls.size(); ++i, due += pace) {
    while (steady_clock::now() < due) {
    }
    const auto began = steady_clock::now();
    busytime::push(names[i % names.size()]);
    if (!launch_kernel(5)) std::exit(77);
    busytime::pop();
    calls[i] = busytime::duration{steady_clock::now() - began}.count();
  }
  return calls;
}

fs::path file_of(const fs::path& folder, const std::string& process, const std::string& ending) {
  return folder / ("cost-" + process + "." + ending);
}

void measure(const fs::path& folder, int seconds, const std::string& ending) {
  busytime::options settings;
  if (ending != "none") {
    settings.report = file_of(folder, "%p", ending);
    settings.every_ms = 1000;
  }
  busytime::start(settings);
  std::vector<std::string> names(1000);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = "request " + std::to_string(i);
  serve(names, 1500ms);
  const double reporting = reporting_cpu_ms(), background = background_cpu_ms();
  const std::vector<double> calls = serve(names, seconds * 1s);
  const double percent = 0.1 / seconds;
  std::error_code missing;
  const std::uintmax_t bytes =
      fs::file_size(file_of(folder, std::to_string(getpid()), ending), missing);
  std::printf("| %s | %.2f%% | %.2f%% | %.3f ms | %td | %.2f MB |\n", ending.c_str(),
              (reporting_cpu_ms() - reporting) * percent,
              (background_cpu_ms() - background) * percent,
              *std::max_element(calls.begin(), calls.end()),
              std::count_if(calls.begin(), calls.end(), [](double time) { return time >= 1; }),
              missing ? 0 : static_cast<double>(bytes) / 1e6);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const int seconds = argc > 2 ? std::stoi(argv[2]) : 10;
  std::vector<std::string> endings{argv + std::min(argc, 3), argv + argc};
  if (endings.empty()) endings = {"none", "prom", "jsonl", "json", "csv", "txt"};
  std::puts(
      "| format | reporting thread | all background threads | longest call | over 1 ms | file |");
  std::puts("| --- | --- | --- | --- | --- | --- |");
  for (const std::string& ending : endings) {
    std::fflush(stdout);
    if (fork() == 0) {
      measure(argv[1], seconds, ending);
      return 0;
    }
    int status = 0;
    const pid_t child = wait(&status);
    fs::remove(file_of(argv[1], std::to_string(child), ending));
    if (status != 0) return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
  }
}
