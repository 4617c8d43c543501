// Runs its arguments as steps, in order. It is built without busytime, with
// results.hpp, and with the engine.
//
//   inject         does what the CUDA driver does in cuInit, for machines that have none
//   kernel         launches a kernel, and does not wait for it
//   range=NAME     opens an NVTX range, which `end` closes
//   start=NAME     starts an NVTX range, which `finish` ends
//   profiler=on    calls cudaProfilerStart, and with `off` cudaProfilerStop
//   cuda           initialises CUDA
//   thread=NAME    runs the steps up to `join` on a thread of that name, and waits for it
//   worker         runs the steps up to `join` in a forked child that ends by _exit, and waits
//   signal         calls _exit in a signal handler
//   scope=NAME     opens a busytime scope, which `pop` closes
//   rows           prints the paths that this program's own `collect` gives
//   print          calls `print()`
//   write=PATH     writes `collect()` there, and prints its JSON and its text to depth 1
//   chdir, fork    the forked child exits at once
//   exit, _exit
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#ifdef WITH_SCOPES
#include <busytime/results.hpp>
#endif
#ifdef WITH_ENGINE
#include <busytime/busytime.hpp>
#endif

#include "device.hpp"

namespace {

bool inject() {
  void* library = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY);
  if (library == nullptr) return false;
  return reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))() != 0;
}

bool fork_and_wait() {
  if (fork() == 0) std::exit(0);
  int status = 1;
  return wait(&status) > 0 && status == 0;
}

#ifdef WITH_SCOPES
bool write_and_show(const std::string& path) {
  const busytime::report result = busytime::collect();
  const busytime::status written = busytime::write(result, path);
  busytime::text_options shallow;
  shallow.depth = 1;
  std::printf("%s%s%s", written.error.c_str(), busytime::to_json(result).c_str(),
              busytime::to_text(result, shallow).c_str());
  return written && busytime::print(result, shallow, stdout);
}
#endif

bool run_step(const std::string& step) {
  static nvtxRangeId_t started = 0;
  const std::string verb = step.substr(0, step.find('='));
  const std::string name = step.substr(step.find('=') + 1);
  if (verb == "inject") return inject();
  if (verb == "kernel") return launch_kernel();
  if (verb == "chdir") return chdir("/") == 0;
  if (verb == "fork") return fork_and_wait();
  if (verb == "exit") std::exit(0);
  if (verb == "_exit") _exit(0);
  if (verb == "cuda") return initialize_cuda();
  if (verb == "profiler") return switch_profiler(name == "on");
  if (verb == "signal") {
    std::signal(SIGUSR1, [](int /*signal*/) { _exit(0); });
    std::raise(SIGUSR1);
  }
  if (verb == "start") started = nvtxRangeStartA(name.c_str());
  if (verb == "finish") nvtxRangeEnd(started);
  if (verb == "range") nvtxRangePushA(name.c_str());
  if (verb == "end") nvtxRangePop();
#ifdef WITH_SCOPES
  if (verb == "scope") busytime::push(name);
  if (verb == "pop") return busytime::pop();
  if (verb == "print") return busytime::print().ok();
  if (verb == "write") return write_and_show(name);
#endif
#ifdef WITH_ENGINE
  if (verb == "rows") {
    const busytime::report result = busytime::collect();
    for (const busytime::scope_row& row : result.scopes) std::puts(row.path.back().c_str());
  }
#endif
  return true;
}

using step_iterator = std::vector<std::string>::const_iterator;

bool run_steps(step_iterator step, step_iterator end) {
  for (bool done = false; step != end; ++step) {
    const bool forks = *step == "worker", has_thread = step->rfind("thread=", 0) == 0;
    const step_iterator first = step;
    if (forks || has_thread) step = std::find(step, end, "join");
    if (step == end) return false;
    if (forks) {
      if (fork() == 0) _exit(run_steps(first + 1, step) ? 0 : 1);
      int status = 1;
      done = wait(&status) > 0 && status == 0;
    } else if (has_thread) {
      std::thread{[&] {
        pthread_setname_np(pthread_self(), first->substr(first->find('=') + 1).c_str());
        done = run_steps(first + 1, step);
      }}.join();
    } else {
      done = run_step(*step);
    }
    if (done) continue;
    std::fprintf(stderr, "%s failed\n", first->c_str());
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> steps{argv + 1, argv + argc};
  return run_steps(steps.begin(), steps.end()) ? 0 : 1;
}
