// A random program on simulated GPUs: its records, and what really happened.
#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "record_writer.hpp"

namespace sim {

class random_source {
 public:
  explicit random_source(std::uint64_t seed) : engine_{seed} {}

  /// The standard distributions differ between libraries, and a seed must not.
  template <class Number>
  Number below(Number limit) {
    return static_cast<Number>(engine_() % static_cast<std::uint64_t>(limit));
  }
  nanoseconds between(nanoseconds low, nanoseconds high) { return low + below(high - low); }
  bool one_in(int times) { return below(times) == 0; }

  template <class Item>
  Item& pick(std::vector<Item>& items) {
    return items[below(items.size())];
  }
  template <class Items>
  void shuffle(Items& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

constexpr std::size_t unscoped = SIZE_MAX;

struct true_call {
  std::size_t parent;
  std::string path;
  nanoseconds opened, closed = never;
  nanoseconds since = 0;  ///< the last reset while it could still launch
  int pauses_at_open = 0, pauses_at_close = 0;
  std::uint64_t ticket = 0;
  bool counted = true;  ///< false: it carries the work of an adoption that came too late
  bool replayed = false;
  int pauses_at_first_open = -1;  ///< set by the first reset that changes `pauses_at_open`
};

struct true_operation {
  std::size_t call;
  std::string name;  ///< of a kernel, or the direction of a copy
  bool kernel, fills_device, in_graph;
  std::uint64_t bytes;
  stream where;
  int pauses;
  std::uint16_t thread;
  nanoseconds launched, returned;
  nanoseconds ready;  ///< when all that it was ordered behind had ended
  nanoseconds start, end;
  nanoseconds held_up;  ///< by another process

  /// Whether this one, while it runs, keeps `other` from starting.
  [[nodiscard]] bool excludes(const true_operation& other) const {
    if (where.device != other.where.device) return false;
    // Independent nodes of a graph compete, whichever stream their records name.
    if (where.id == other.where.id && !in_graph && !other.in_graph) return false;
    return kernel ? fills_device && (other.kernel || other.name == "memset") : name == other.name;
  }
};

/// From `time` on, the thread is in the scope `path`.
struct true_scope_change {
  nanoseconds time;
  std::uint16_t thread;
  std::string path;
};

/// A CUDA call that takes long enough to be noted: a copy, a memset or a synchronise.
struct true_stall {
  nanoseconds from, to;
  std::uint16_t thread;
  std::string call;
};

struct simulation {
  std::vector<true_call> calls;
  std::vector<true_operation> operations;  ///< but for those launched in a pause
  std::vector<true_scope_change> scope_changes;
  std::vector<true_stall> stalls;
  nanoseconds last_reset = 0, end = 0;
  batch records;
};

/// BUSYTIME_TEST_SEEDS asks for a longer search.
inline std::uint64_t seeds() {
  const char* asked = std::getenv("BUSYTIME_TEST_SEEDS");
  return asked != nullptr ? std::stoull(asked) : 40;
}

simulation simulate(std::uint64_t seed, int steps);

/// One quick thread, whose waits are noted, with no pause or reset. The kernel `twice_as_fast`
/// changes the times, but not the program.
simulation simulate_plainly(std::uint64_t seed, int steps, const std::string& twice_as_fast);

/// Cuts records into batches in one of the many ways that capture might.
std::vector<batch> deliver(const batch& records, std::uint64_t seed);

}  // namespace sim
