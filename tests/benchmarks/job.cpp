// The time and memory that busytime-report takes to merge the JSON reports of a simulated job.
// Usage: busytime_bench_job BUSYTIME_REPORT FOLDER. It needs no GPU.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <busytime/detail/records/recording_writer.hpp>
#include <busytime/replay.hpp>
#include <busytime/results.hpp>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "../analysis/simulated_job.hpp"

namespace {

namespace fs = std::filesystem;

/// In a process of its own, so that the merging process inherits none of its memory.
[[noreturn]] void write_reports(const sim::job_plan& plan, const fs::path& folder) {
  const sim::simulated_job job{plan};
  for (int rank = 0; rank < plan.ranks(); ++rank) {
    std::string recording;
    record_run(recording, sim::run_record{sim::origin});
    record_batch(recording, job.records_of(rank));
    record_exit(recording, sim::loss_set{});
    std::ofstream{folder / "recording"} << recording;
    busytime::report own = busytime::replay(folder / "recording").result;
    own.rank = rank;
    if (!busytime::write(own, folder / (std::to_string(rank) + ".json"))) _exit(1);
  }
  _exit(0);
}

bool measure(sim::job_plan plan, const char* reporter, const fs::path& folder) {
  plan.steps = 16;
  plan.layers = 40;
  plan.late_rank = 77;
  plan.more_kernels = 20;
  fs::create_directories(folder);
  if (fork() == 0) write_reports(plan, folder);
  int status = 1;
  if (wait(&status) < 0 || status != 0) return false;

  std::vector<std::string> words{reporter, "-o", folder / "job.txt"};
  std::uintmax_t bytes = 0;
  for (int rank = 0; rank < plan.ranks(); ++rank) {
    bytes += fs::file_size(words.emplace_back(folder / (std::to_string(rank) + ".json")));
  }
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const auto began = std::chrono::steady_clock::now();
  if (fork() == 0) _exit(execv(reporter, arguments.data()));
  rusage usage{};
  if (wait3(&status, 0, &usage) < 0 || status != 0) return false;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  std::printf("%5d ranks, %5.1f MB of JSON: %5.2f s, %4ld MB of memory\n", plan.ranks(),
              static_cast<double>(bytes) / 1e6, taken.count(), usage.ru_maxrss / 1024);
  return std::fflush(stdout) == 0 && taken.count() < 10 && usage.ru_maxrss < 1 << 20;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  return measure({2, 3, 17}, argv[1], argv[2]) && measure({8, 4, 32}, argv[1], argv[2]) ? 0 : 1;
}
