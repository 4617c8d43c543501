// Obeys the lines of its stdin, and answers each with its process id. It exits with 0 at their
// end, and with 77 if there is no GPU. Its scopes are busytime's with WITH_ENGINE, else NVTX's.
//
//   calls N US NAME   N calls of a scope, each with a kernel of US microseconds. NAME is in hex
//   numbered N NAME   a call each of the scopes "NAME 1" to "NAME N"
//   batch N           a call of "batch" that declares N items, with a kernel of 100 us
//   collective        one of NCCL's kernels, outside every scope
//   open NAME         a scope that stays open, with a kernel
//   requests NAME...  a call of each scope, with a call of "decode" inside. Spaces are written as +
//   reset, chdir
//   start             calls `start`; `interval` opens one, and `scope` is a scope with no work
//   unset VARIABLE
//   limit BYTES       sets the largest size of a file; 0 for none
//   fork              the child reads the lines up to `exit`; then the parent answers that
//   exit, _exit, quick_exit
//   on SIGNAL HOW     sets a handler: exit, _exit, raise, chain, polite, default or ignore
//   raise SIGNAL      raises it, after resetting its handler if `default` follows
//   launch THREADS    answers, and launches for ever
//   pause             answers, and exits with 3 if `pause` returns
//   leave             ends the main thread only
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <thread>

#ifdef WITH_ENGINE
#include <busytime/busytime.hpp>
#endif

#include "device.hpp"

namespace {

#ifdef WITH_ENGINE
void push(const std::string& name) { busytime::push(name); }
void pop() { busytime::pop(); }
void reset() { busytime::reset(); }
void start() { busytime::start(); }
void add_items(int items) { busytime::add_work({0, 0, items}); }
void open_interval() { static const busytime::interval kept; }
#else
void push(const std::string& name) { nvtxRangePushA(name.c_str()); }
void pop() { nvtxRangePop(); }
void reset() {}
void start() {}
void add_items(int /*items*/) {}
void open_interval() {}
#endif

void answer() { dprintf(STDOUT_FILENO, "%d\n", getpid()); }

void kernel(int microseconds) {
  if (!launch_kernel(microseconds)) _exit(77);
}

void call(const std::string& name, int microseconds) {
  push(name);
  kernel(microseconds);
  pop();
}

[[noreturn]] void launch_for_ever() {
  for (;; synchronize()) call("load", 20);
}

template <class Value>
Value next(std::istream& words) {
  Value value{};
  words >> value;
  return value;
}

std::string next_name(std::istream& words) {
  const auto hex = next<std::string>(words);
  std::string name;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    name.push_back(static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16)));
  }
  return name;
}

struct sigaction predecessor;

void handle(int signal, const std::string& how) {
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  if (how == "exit") action.sa_handler = [](int /*number*/) { std::exit(5); };
  if (how == "_exit") action.sa_handler = [](int /*number*/) { _exit(6); };
  if (how == "ignore") action.sa_handler = SIG_IGN;
  if (how == "raise") {
    action.sa_handler = [](int number) {
      std::signal(number, SIG_DFL);
      std::raise(number);
    };
  }
  if (how == "polite") {
    action.sa_handler = [](int /*number*/) {
      if (predecessor.sa_handler == SIG_DFL) _exit(8);
    };
  }
  if (how == "chain") {
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = [](int number, siginfo_t* cause, void* context) {
      if (predecessor.sa_handler != SIG_DFL) predecessor.sa_sigaction(number, cause, context);
      answer();
    };
  }
  sigaction(signal, &action, &predecessor);
}

void obey(std::istream& words) {
  const auto verb = next<std::string>(words);
  if (verb == "calls") {
    const int calls = next<int>(words), microseconds = next<int>(words);
    const std::string name = next_name(words);
    for (int i = 0; i < calls; ++i) call(name, microseconds);
    synchronize();
  } else if (verb == "numbered") {
    const int scopes = next<int>(words);
    const std::string name = next_name(words);
    for (int i = 1; i <= scopes; ++i) call(name + " " + std::to_string(i), 1);
    synchronize();
  } else if (verb == "requests") {
    for (std::string name; words >> name; pop()) {
      std::replace(name.begin(), name.end(), '+', ' ');
      push(name);
      call("decode", 1);
    }
  } else if (verb == "batch") {
    push("batch");
    add_items(next<int>(words));
    kernel(100);
    pop();
  } else if (verb == "scope") {
    push("setup");
    pop();
  } else if (verb == "open") {
    push(next_name(words));
    kernel(100);
    synchronize();
  } else if (verb == "limit") {
    const auto bytes = next<rlim_t>(words);
    const rlimit limit{bytes == 0 ? RLIM_INFINITY : bytes, RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &limit);
  } else if (verb == "on") {
    const int signal = next<int>(words);
    handle(signal, next<std::string>(words));
  } else if (verb == "raise") {
    const int signal = next<int>(words);
    if (next<std::string>(words) == "default") std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if (verb == "launch") {
    call("load", 20);
    for (int i = next<int>(words); i > 1; --i) std::thread{launch_for_ever}.detach();
    answer();
    launch_for_ever();
  } else if (verb == "pause") {
    answer();
    pause();
    _exit(3);
  }
  if (verb == "collective") launch_collective();
  if (verb == "reset") reset();
  if (verb == "chdir" && chdir("/") != 0) std::abort();
  if (verb == "fork" && fork() != 0) wait(nullptr);
  if (verb == "exit") std::exit(0);
  if (verb == "_exit") _exit(0);
  if (verb == "quick_exit") std::quick_exit(0);
  if (verb == "start") start();
  if (verb == "interval") open_interval();
  if (verb == "unset") unsetenv(next<std::string>(words).c_str());
  if (verb == "leave") pthread_exit(nullptr);
}

}  // namespace

int main() {
  // Unbuffered, as a forked child shares the pipe.
  std::string line;
  for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1;) {
    line.push_back(letter);
    if (letter != '\n') continue;
    std::istringstream words{line};
    obey(words);
    answer();
    line.clear();
  }
}
