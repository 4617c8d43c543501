#include "loads.hpp"

#include <sched.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "crew.hpp"
#include "lane.hpp"

namespace bench {
namespace {

using nlohmann::json;

constexpr std::size_t launching_threads = 8;
constexpr std::size_t traffic_threads = 4;
constexpr long graph_nodes = 200;
constexpr long token_nodes = 900;

double nanoseconds(clock::duration time) {
  return std::chrono::duration<double, std::nano>{time}.count();
}

template <class Work>
clock::duration time_of(Work work) {
  const clock::time_point start = clock::now();
  work();
  return clock::now() - start;
}

template <class Work>
cudaGraph_t capture(cudaStream_t stream, Work work) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  work();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraph_t capture_chain(cudaStream_t stream, long nodes = graph_nodes) {
  return capture(stream, [&] {
    for (long node = 0; node < nodes; ++node) launch_empty(stream);
  });
}

void update_and_launch(cudaGraphExec_t executable, cudaStream_t stream) {
  cudaGraph_t chain = capture_chain(stream);
  cudaGraphExecUpdateResultInfo outcome{};
  check(cudaGraphExecUpdate(executable, chain, &outcome));
  check(cudaGraphDestroy(chain));
  check(cudaGraphLaunch(executable, stream));
}

void launch_20us(cudaStream_t stream) { launch_spin(stream, 20'000); }
void launch_10us(cudaStream_t stream) { launch_spin(stream, 10'000); }

/// Uploads a frame of keys, sorts it, downloads it and waits for that.
class pipeline {
 public:
  static constexpr long copies = 2;

  pipeline() {
    check(cudaMallocHost(&input_, frame_bytes));
    check(cudaMallocHost(&output_, frame_bytes));
    check(cudaMemcpy(input_, sort_.keys(), frame_bytes, cudaMemcpyDeviceToHost));
  }

  void run_frame(cudaStream_t stream) {
    unsigned* const keys = sort_.keys();
    check(cudaMemcpyAsync(keys, input_, frame_bytes, cudaMemcpyHostToDevice, stream));
    sort_.launch(stream);
    check(cudaMemcpyAsync(output_, keys + frame_keys, frame_bytes, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
  }

 private:
  static constexpr unsigned frame_keys = 1U << 20U;
  static constexpr std::size_t frame_bytes = sizeof(unsigned) * frame_keys;

  radix_sort sort_{frame_keys};
  void *input_ = nullptr, *output_ = nullptr;
};

/// Keeps the calling thread on one processor, so that all configurations meet the same one.
class pinned {
 public:
  explicit pinned(int processor) {
    sched_getaffinity(0, sizeof before_, &before_);
    if (processor < 0) return;
    cpu_set_t only{};
    CPU_SET(static_cast<std::size_t>(processor), &only);
    sched_setaffinity(0, sizeof only, &only);
  }
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
  ~pinned() { sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

class loads {
 public:
  explicit loads(marks kind) : main_{kind} {
    for (std::size_t i = 0; i < launching_threads; ++i) lanes_.emplace_back(kind);
    cudaStream_t stream = main_.stream();
    check(cudaGraphInstantiateWithFlags(&graph_, capture_chain(stream), 0));
    check(cudaGraphInstantiateWithFlags(&updated_, capture_chain(stream), 0));
    check(cudaGraphInstantiateWithFlags(&token_, capture_chain(stream, token_nodes), 0));

    // A captured sort tells how many operations one is, without asking any tracer.
    sort_.launch(stream);
    check(cudaStreamSynchronize(stream));
    std::size_t nodes = 0;
    check(cudaGraphGetNodes(capture(stream, [&] { sort_.launch(stream); }), nullptr, &nodes));
    sort_operations_ = static_cast<long>(nodes);
  }

  json run(const std::string& load, long calls, int processor, bool warms_up) {
    std::optional<pinned> here{processor};
    if (warms_up) {
      time(load, calls / 10);  // the GPU has been running another process's context
    } else {
      here.reset();  // or the threads that CUPTI starts on attaching would be tied to it too
    }
    const long before = launched_[load].operations;
    const double taken = nanoseconds(time(load, calls));
    return {{"ns", taken}, {"operations", launched_[load].operations - before}};
  }

  json scopes(long count) {
    const clock::duration reads = time_of([&] {
      for (long i = 0; i < count; ++i) static_cast<void>(clock::now());
    });
    const clock::duration opened = time_of([&] {
      for (long i = 0; i < count; ++i) BUSYTIME_SCOPE("nothing");
    });
    note("nothing", count, 0);
    return {{"scopes_ns", nanoseconds(opened)}, {"clock_ns", nanoseconds(reads)}};
  }

  json latency(int count, ticket_reader read) {
    void* mapped = nullptr;
    check(cudaHostAlloc(&mapped, sizeof(int), cudaHostAllocMapped));
    std::atomic<bool> finished{false};
    std::atomic<long> traffic{0};
    std::future<clock::duration> others = std::async(std::launch::async, [&] {
      return crew_.run([&](std::size_t member) {
        while (member < traffic_threads && !finished) {
          lanes_[member].run("traffic", 16, launch_10us);
          traffic += 16;
        }
      });
    });
    json delays = json::array();
    bool complete = true;
    const clock::time_point deadline = clock::now() + std::chrono::seconds{5};
    for (int i = 0; i < count && complete && clock::now() < deadline; ++i) {
      // Lengths vary, so that the ends do not keep step with any polling.
      const auto length = static_cast<unsigned>(200'000 + i * 37'000 % 800'000);
      complete = time_one_ticket(length, static_cast<volatile int*>(mapped), read, delays);
    }
    finished = true;
    others.get();
    note("traffic", traffic, 1);
    return {{"ns", delays}, {"complete", complete}};
  }

  [[nodiscard]] json launched() const {
    json result = json::object();
    for (const auto& [name, sum] : launched_) {
      result[name] = {{"calls", sum.calls}, {"operations", sum.operations}};
    }
    return result;
  }

 private:
  struct tally {
    long calls = 0, operations = 0;
  };

  void note(const std::string& name, long calls, long operations_each) {
    launched_[name].calls += calls;
    launched_[name].operations += calls * operations_each;
  }

  clock::duration time(const std::string& load, long calls) {
    const auto alone = [&](long operations_each, auto launch) {
      note(load, calls, operations_each);
      return time_of([&] { main_.run(load, calls, launch); });
    };
    if (load == "empty") return alone(1, launch_empty);
    if (load == "10us") return alone(1, launch_10us);
    if (load == "blocks") return alone(1, launch_quick_blocks);
    if (load == "sort") return alone(sort_operations_, [&](cudaStream_t on) { sort_.launch(on); });
    if (load == "large-sort") {
      return alone(sort_operations_, [&](cudaStream_t on) { large_sort_.launch(on); });
    }
    if (load == "graph") {
      return alone(graph_nodes, [&](cudaStream_t on) { check(cudaGraphLaunch(graph_, on)); });
    }
    if (load == "update") {
      return alone(graph_nodes, [&](cudaStream_t on) { update_and_launch(updated_, on); });
    }
    if (load == "token") {
      return alone(token_nodes, [&](cudaStream_t on) {
        check(cudaGraphLaunch(token_, on));
        check(cudaStreamSynchronize(on));
      });
    }
    if (load == "pipeline") {
      return alone(sort_operations_ + pipeline::copies,
                   [&](cudaStream_t on) { pipeline_.run_frame(on); });
    }
    if (load == "poll-10us" || load == "poll-20us") {
      note(load, calls, 1);
      const auto launch = load == "poll-10us" ? launch_10us : launch_20us;
      return time_of([&] { main_.run_polling(load, calls, launch); });
    }
    if (load != "threads") throw std::invalid_argument{"unknown load " + load};
    const long each = calls / long{launching_threads};
    note(load, each * long{launching_threads}, 1);
    return crew_.run([&](std::size_t member) { lanes_[member].run(load, each, launch_empty); });
  }

  // The kernel's last act sets a flag in host memory; a thread that watches it knows the end.
  bool time_one_ticket(unsigned length, volatile int* done, ticket_reader read, json& delays) {
    *done = 0;
    std::atomic<bool> watching{false};
    std::future<clock::time_point> end = std::async(std::launch::async, [&] {
      const clock::time_point deadline = clock::now() + std::chrono::seconds{2};
      watching = true;
      while (*done == 0 && clock::now() < deadline) {
      }
      return clock::now();
    });
    while (!watching) std::this_thread::yield();
    busytime::scope call{"ticket"};
    launch_spin(main_.stream(), length, done);
    const bool complete = read(call.stop());
    const clock::time_point returned = clock::now();
    delays.push_back(nanoseconds(returned - end.get()));
    note("ticket", 1, 1);
    return complete && *done != 0;
  }

  lane main_;
  std::vector<lane> lanes_;
  crew crew_{launching_threads};
  radix_sort sort_{1U << 18U};        // as fast as it can be launched
  radix_sort large_sort_{1U << 24U};  // the same operations, bound by the GPU
  pipeline pipeline_;
  long sort_operations_ = 0;
  cudaGraphExec_t graph_ = nullptr, updated_ = nullptr, token_ = nullptr;
  std::map<std::string, tally> launched_;
};

loads* prepared = nullptr;  // never destroyed: its threads run until the process ends

json describe_device() {
  check(cudaFree(nullptr));
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  return {{"device", std::string{device.name}}};
}

json usage() {
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  long mapped_pages = 0;
  long resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total));
  return {{"cpu_ns", cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec},
          {"host_bytes", resident_pages * sysconf(_SC_PAGESIZE)},
          {"device_bytes", total - available}};
}

json answer(std::istringstream request) {
  std::string verb;
  std::string name;
  long count = 0;
  int processor = -1;
  request >> verb;
  if (verb == "context") return describe_device();
  if (verb == "usage") return usage();
  if (verb == "prepare" && request >> name) {
    const std::map<std::string, marks> kinds{{"none", marks::none},
                                             {"events", marks::events},
                                             {"scope", marks::scope},
                                             {"scope_with_stream", marks::scope_with_stream}};
    prepared = new loads{kinds.at(name)};
    return json::object();
  }
  if (prepared == nullptr) throw std::logic_error{"the loads are not prepared"};
  if (verb == "launched") return prepared->launched();
  if (verb == "scopes" && request >> count) return prepared->scopes(count);
  if ((verb == "run" || verb == "step") && request >> name >> count >> processor) {
    return prepared->run(name, count, processor, verb == "run");
  }
  throw std::invalid_argument{"unknown request " + request.str()};
}

template <class Answer>
std::string reply(Answer make) {
  try {
    return make().dump();
  } catch (const std::exception& failure) {
    return json{{"error", failure.what()}}.dump();
  }
}

}  // namespace

std::string ticket_latency(int count, ticket_reader read) {
  return reply([&] { return prepared->latency(count, read); });
}

}  // namespace bench

const char* busytime_bench_answer(const char* request) {
  static std::string last;
  last = bench::reply([&] { return bench::answer(std::istringstream{request}); });
  return last.c_str();
}
