// Stands in for the CUDA runtime, and lets Python try the parts that need no engine.
#include <busytime/detail/capture/lines/call_picker.hpp>
#include <busytime/detail/capture/lines/python_frames.hpp>
#include <mutex>
#include <set>

#include "../engine/fake/gpu.hpp"

namespace detail = busytime::detail;

/// A record's name must outlast the Python object that it came from.
static const char* kept(const char* name) {
  static auto& names = *new std::set<std::string>;
  static std::mutex mutex;
  const std::lock_guard held{mutex};
  return names.emplace(name).first->c_str();
}

extern "C" {

void cudaLaunch(const char* kernel, int microseconds, ...) {
  fake::kernel(
      {std::chrono::microseconds{microseconds}, fake::fate::delivered, nullptr, kept(kernel)});
}

void position_in(const char* table, int size, unsigned first_line, unsigned instruction,
                 std::uint32_t* found) {
  const bool has_pairs = detail::python_runtime{}.layout->bytecode == 0;
  const detail::python_position at = (has_pairs ? detail::position_in_pairs : detail::position_in)(
      {table, static_cast<std::size_t>(size)}, first_line, instruction);
  std::memcpy(found, &at, sizeof at);
}

/// Plays `calls` launches that go round `kinds` kernels, one per `pace` ticks, and at `cost` ticks
/// per stack. Gives the picks, and how many calls they stand for, by kernel.
void pick_calls(int calls, int kinds, int pace, int cost, int* picks, int* counted) {
  detail::call_picker picker;
  std::int64_t time = std::int64_t{1} << 40;
  for (int call = 0; call < calls; ++call, time += pace) {
    const int kind = call % kinds;
    const std::uint32_t weight = picker.pick(1, 4096 * static_cast<std::uintptr_t>(kind + 1),
                                             detail::tick{time - 100}, detail::tick{time});
    if (weight == 0) continue;
    picker.count_cost(cost);
    time += cost;
    ++picks[kind];
    counted[kind] += static_cast<int>(weight);
  }
}
}
