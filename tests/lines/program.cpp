// A program that knows nothing of busytime. lines_test.py finds its lines by their comments.
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

extern "C" void cudaLaunch(const char* kernel, int microseconds, ...);

namespace {

using std::chrono::steady_clock;
using namespace std::chrono_literals;

volatile std::sig_atomic_t signals = 0;
volatile int launches = 0;

[[gnu::noinline]] void compute(steady_clock::duration length) {
  for (const auto end = steady_clock::now() + length; steady_clock::now() < end;) {
  }
}

[[gnu::always_inline]] inline void helper() {
  cudaLaunch("in_helper", 200);  // in helper
  launches = launches + 1;
}

/// False if the sleep was interrupted.
[[gnu::noinline]] bool step() {
  // As in a real launch, some arguments go on the stack.
  cudaLaunch("direct", 100, 3, 4, 5, 6, 7, 8, 9);  // direct
  compute(12ms);                                   // long stall
  const timespec length{0, 4'000'000};
  const bool slept = nanosleep(&length, nullptr) == 0;  // short stall
  helper();                                             // calls helper
  return slept;
}

/// Has reports written meanwhile, and so lines looked up.
int watch_for_children() {
  for (int i = 0; i < 40; ++i) {
    if (!step()) return 2;
    if (waitpid(-1, nullptr, WNOHANG) != -1 || errno != ECHILD) return 3;
  }
  return signals != 0 ? 4 : 0;
}

}  // namespace

int main(int count, char** arguments) {
  std::signal(SIGCHLD, [](int) { signals = 1; });
  if (count < 2) return watch_for_children();
  if (std::string{arguments[1]} == "signal") return step() ? std::raise(SIGTERM) : 2;
  for (int i = 0; i < 20; ++i) {
    std::thread{step}.join();
    if (const pid_t child = fork(); child == 0) _exit(0);
    wait(nullptr);
  }
}
