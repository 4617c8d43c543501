// A benchmark of periodic reports: 1,000 scopes, each called 20 times per second, and a report each
// second. For each format it prints the CPU time that the reports add, and the longest call. The
// formats take turns with a process that writes none, and the figures are medians of the rounds.
// Usage: service_cost FOLDER [SECONDS [ROUNDS [ENDING]...]]
#include <sys/mman.h>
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

/// The times of threads are in percent of a core.
struct cost {
  double reporting, background, added, longest_ms, megabytes;
};

cost measure(const fs::path& folder, int seconds, const std::string& ending) {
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
  return {(reporting_cpu_ms() - reporting) * percent, (background_cpu_ms() - background) * percent,
          0, *std::max_element(calls.begin(), calls.end()),
          missing ? 0 : static_cast<double>(bytes) / 1e6};
}

cost measure_in_child(const fs::path& folder, int seconds, const std::string& ending) {
  static auto* const result = static_cast<cost*>(
      mmap(nullptr, sizeof(cost), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (fork() == 0) {
    *result = measure(folder, seconds, ending);
    std::exit(0);
  }
  int status = 0;
  const pid_t child = wait(&status);
  fs::remove(file_of(folder, std::to_string(child), ending));
  if (status != 0) std::exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
  return *result;
}

void print_quartiles(std::vector<cost> rounds, double cost::*figure) {
  std::sort(rounds.begin(), rounds.end(),
            [figure](const cost& a, const cost& b) { return a.*figure < b.*figure; });
  const auto at = [&](std::size_t quarters) {
    return rounds[quarters * rounds.size() / 4].*figure;
  };
  std::printf(" %.2f (%.2f to %.2f) |", at(2), at(1), at(3));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const int seconds = argc > 2 ? std::stoi(argv[2]) : 3;
  const int rounds = argc > 3 ? std::max(std::stoi(argv[3]), 1) : 7;
  std::vector<std::string> endings{argv + std::min(argc, 4), argv + argc};
  if (endings.empty()) endings = {"prom", "jsonl", "json", "csv", "txt"};
  endings.insert(endings.begin(), "none");
  std::vector<std::vector<cost>> costs(endings.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < endings.size(); ++i) {
      cost& latest = costs[i].emplace_back(measure_in_child(argv[1], seconds, endings[i]));
      latest.added = latest.background - costs[0].back().background;
    }
  }
  std::puts("| format | all threads, % | added, % | reporting thread, % | longest call, ms | MB |");
  std::puts("| --- | --- | --- | --- | --- | --- |");
  for (std::size_t i = 0; i < endings.size(); ++i) {
    std::printf("| %s |", endings[i].c_str());
    for (const auto figure : {&cost::background, &cost::added, &cost::reporting, &cost::longest_ms})
      print_quartiles(costs[i], figure);
    std::printf(" %.2f |\n", costs[i].back().megabytes);
  }
}
