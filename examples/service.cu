// A service that leaves busytime on. Four workers answer made-up requests, and the figures go to
// FOLDER/service.prom and FOLDER/service.jsonl each second. A request that is far slower than usual
// leaves a file in FOLDER/slow. See docs/service.md.
// Usage: service [FOLDER [SECONDS]]    It also ends on Ctrl-C or SIGTERM.
#include <atomic>
#include <busytime/busytime.hpp>
#include <chrono>
#include <csignal>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "common.cuh"

__global__ void embed() { work_for(50); }
__global__ void layer(long long microseconds) { work_for(microseconds); }

std::atomic<bool> stopping{false};
/// Stands for a change that makes requests slower, so that there is something to see.
std::atomic<int> slowdown{1};

void answer_requests(unsigned seed) {
  const cudaStream_t stream = new_stream();
  std::mt19937 random{seed};
  std::exponential_distribution<double> milliseconds{0.2};
  while (!stopping) {
    std::this_thread::sleep_for(busytime::duration{milliseconds(random)});
    // A scope's name becomes a label, so it names a kind of request, and never one request.
    const bool is_long = random() % 10 == 0;
    const auto tokens = is_long ? 16 + random() % 32 : 2 + random() % 5;
    BUSYTIME_SCOPE(is_long ? "generate" : "classify");
    busytime::add_work({0, 0, tokens});  // bytes, operations and items
    {
      BUSYTIME_SCOPE("embed");
      embed<<<8, block_size, 0, stream>>>();
    }
    {
      BUSYTIME_SCOPE("layers");
      for (unsigned i = 0; i < tokens; ++i) {
        layer<<<8, block_size, 0, stream>>>(100 * slowdown);
      }
    }
    check(cudaStreamSynchronize(stream));
  }
}

int main(int argc, char** argv) {
  const std::string folder = argc > 1 ? argv[1] : ".";
  const int seconds = argc > 2 ? std::atoi(argv[2]) : 10;

  busytime::options settings;
  settings.report = folder + "/service.prom," + folder + "/service.jsonl";
  settings.every_ms = 1000;
  settings.slow_calls = folder + "/slow";
  if (const busytime::status started = busytime::start(settings); !started) {
    std::fprintf(stderr, "%s\n", started.error.c_str());
  }
  check(cudaFree(nullptr));

  // busytime catches no signal. Leaving `main` writes the files one last time.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { stopping = true; });
  std::vector<std::thread> workers;
  for (unsigned seed = 1; seed <= 4; ++seed) workers.emplace_back(answer_requests, seed);

  // The program can read its own intervals too, without disturbing those of the files.
  busytime::interval each_second;
  for (int second = 1; second <= seconds && !stopping; ++second) {
    if (second > seconds / 2) slowdown = 3;
    std::this_thread::sleep_for(std::chrono::seconds{1});
    const busytime::report latest = each_second.next();
    const busytime::scope_row* row = latest.find("classify");
    if (row == nullptr || !row->latency_per_call || !row->work) continue;
    std::printf(
        "%3d s: %4llu calls of classify; p95 latency %.2f ms, busy %.2f ms; %.3f ms per token\n",
        second, static_cast<unsigned long long>(row->calls), row->latency_per_call->p95.count(),
        row->busy_per_call->p95.count(), row->work->busy.count() / row->work->items);
  }
  stopping = true;
  for (std::thread& worker : workers) worker.join();
}
