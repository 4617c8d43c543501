// Which allocations of device memory are alive. tests/gpu has the real calls.
#include <busytime/detail/capture/cupti/memory/allocation_table.hpp>
#include <busytime/detail/records/recording_reader.hpp>
#include <map>
#include <memory>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

using busytime::detail::allocation_table;
using byte_counts = busytime::detail::vector<std::uint64_t>;

/// The bytes that were held after each note of a recording.
byte_counts held_over_time(const std::string& path) {
  using busytime::detail::note_kind;
  static_cast<void>(busytime::collect());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "re"),
                                                             &std::fclose};
  busytime::detail::recording_reader reader{file.get()};
  std::map<std::uint64_t, std::uint64_t> sizes;
  byte_counts held;
  std::uint64_t sum = 0;
  for (busytime::detail::batch next; reader.next(next);) {
    for (const auto& note : next.notes) {
      if (note.kind == note_kind::allocated) {
        held.push_back(sum += sizes[note.allocated().allocation] = note.allocated().bytes);
      }
      if (note.kind == note_kind::freed) held.push_back(sum -= sizes.at(note.freed().allocation));
    }
  }
  return held;
}

}  // namespace

TEST_CASE("physical memory lives until its last handle and its last mapping are gone") {
  allocation_table table;
  allocation_table::numbers ended;
  const auto first = table.create(7, ended);
  const auto second = table.create(8, ended);
  table.map(0x1000, 0x100, 7, ended);
  table.map(0x1100, 0x100, 8, ended);
  table.map(0x5000, 0x100, 7, ended);
  table.release(7, table.mark(), ended);
  table.retain(8, 0x1180, ended);
  table.retain(9, 0x1200, ended);  // of memory that is not ours
  table.release(8, table.mark(), ended);
  table.free(0x1000, 0x200, table.mark(), ended);
  CHECK(ended.empty());
  table.free(0x5000, 0x100, table.mark(), ended);
  CHECK(ended == byte_counts{first});
  table.release(8, table.mark(), ended);
  CHECK(ended == byte_counts{first, second});
}

TEST_CASE("a context's end frees its own allocations, and not those of a pool") {
  allocation_table table;
  allocation_table::numbers ended;
  const int ours = 0, other = 0;
  table.allocate(0x1000, nullptr, ended);
  const auto own = table.allocate(0x2000, &ours, ended);
  table.allocate(0x3000, &other, ended);
  table.end_context(&ours, ended);
  CHECK(ended == byte_counts{own});
}

TEST_CASE("device memory is followed through failures, pauses and the reuse of an address") {
  if (ran_for_each(fake_gpu(), "FAKE_BROKEN", {"nothing", "cuPointerGetAttributes"})) return;
  const scratch folder;
  busytime::options settings;
  settings.memory = true;
  settings.record = folder / "run";
  busytime::start(settings);
  fake::allocate(0x1000, 100);
  fake::allocate(0x2000, 999, CUDA_ERROR_OUT_OF_MEMORY);
  fake::free(0x9000);
  fake::free(0x1000, [] { std::thread{[] { fake::allocate(0x1000, 30); }}.join(); });
  busytime::pause();
  fake::allocate(0x2000, 5);
  fake::free(0x1000);
  busytime::resume();
  CHECK(held_over_time(settings.record) == byte_counts{100, 0, 30, 35, 5});
  CHECK(busytime::collect().warnings.empty());
}

TEST_CASE("a device that has run nothing has its memory in the report") {
  if (ran_in_child(fake_gpu({"BUSYTIME_MEMORY=1"}))) return;
  busytime::start();
  fake::allocate(0x1000, 100);
  CHECK(busytime::collect().devices.at(0).memory.value().peak_bytes == 100);
}

TEST_CASE("device memory is noted only when asked for, and a late start is pointed out") {
  if (ran_for_each(fake_gpu(), "BUSYTIME_MEMORY", {"0", "1"})) return;
  const bool asked = variable("BUSYTIME_MEMORY") == "1";
  const scratch folder;
  fake::allocate(0x1000, 100);
  busytime::options settings;
  settings.record = folder / "run";
  busytime::start(settings);
  fake::allocate(0x2000, 5);
  fake::free(0x1000);
  CHECK(held_over_time(settings.record) == (asked ? byte_counts{5} : byte_counts{}));
  CHECK(warnings_with(busytime::collect(), "allocated before tracing") == (asked ? 1 : 0));
}

}  // namespace rig
