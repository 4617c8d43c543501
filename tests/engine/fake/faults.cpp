// Decides which calls of the fake driver and CUPTI fail.
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace fake {
namespace {

std::atomic<long> calls{0};
std::atomic<const char*> struck{nullptr};
thread_local const char* interrupted = nullptr;
thread_local int interruption = 0;

std::atomic<const char*> broken{std::getenv("FAKE_BROKEN")};
const char* const chosen = std::getenv("FAKE_FAIL");
const long chosen_call = chosen != nullptr ? std::atol(chosen) : 0;
const bool keeps_failing = std::getenv("FAKE_KEEP_FAILING") != nullptr;

}  // namespace

bool fails(const char* function) {
  errno = EAGAIN;
  if (interrupted != nullptr && std::strcmp(function, interrupted) == 0) std::raise(interruption);
  if (const char* name = broken) return std::strcmp(function, name) == 0;
  if (chosen_call == 0) return false;
  if (++calls != chosen_call) return keeps_failing && struck == function;
  struck = function;
  return true;
}

void raise_in(const char* function, int signal) {
  interrupted = function;
  interruption = signal;
}

void set_broken(const char* function) { broken = function; }

const char* failed_call() { return struck; }

}  // namespace fake
