#include "record_copier.hpp"

#include <algorithm>
#include <busytime/detail/os/file.hpp>
#include <cmath>
#include <cstring>
#include <utility>

#include "record_layouts.hpp"

namespace sharing {
namespace {

/// Precedes each copy. No record begins like it.
struct frame {
  static constexpr u32 expected = 0x62757379;
  u32 mark, size;
};

template <class T>
T read(const u8* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class T>
void write(u8* to, T value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
}

}  // namespace

void record_copier::open(const reader& given) {
  const both_clocks first = read_clocks(given.clock);
  const std::lock_guard held{mutex_};
  reader_ = given;
  wanted_ = {};
  at_opening_ = first;
  // Kineto neither flushes nor looks for records unless a buffer of its own is out.
  exchange_buffer(true);
}

void record_copier::want(u32 kind, bool is_wanted) {
  if (kind >= wanted_.size()) return;
  u64 time = 0;
  real_(call::get_timestamp, &time);
  const std::lock_guard held{mutex_};
  span& wanted = wanted_[kind];
  if (is_wanted == (wanted.until == UINT64_MAX)) return;
  wanted = is_wanted ? span{time, UINT64_MAX} : span{wanted.from, time};
}

void record_copier::copy(u8* data, std::size_t used) {
  const std::lock_guard held{mutex_};
  if (reader_.request == nullptr || used == 0) return;
  const both_clocks latest = read_clocks(reader_.clock);
  cupti::activity* next = nullptr;
  for (bool has_next = real_(call::next_record, data, used, &next) == cupti::success; has_next;) {
    const u8* record = reinterpret_cast<u8*>(next);
    has_next = real_(call::next_record, data, used, &next) == cupti::success;
    const u8* end = has_next ? reinterpret_cast<u8*>(next) : data + used;
    if (is_wanted(record)) add(record, static_cast<std::size_t>(end - record), latest);
  }
}

void record_copier::hand_over(bool closes) {
  const std::lock_guard held{mutex_};
  if (closes || used_ > 0) exchange_buffer(!closes);
  if (closes) reader_ = {};
}

void record_copier::abandon() {
  const std::lock_guard held{mutex_};
  reader_ = {};
  buffer_ = nullptr;
  size_ = used_ = 0;
}

bool record_copier::is_copy(const u8* data, std::size_t used) {
  return used < sizeof(frame) || read<frame>(data).mark == frame::expected;
}

result record_copier::next_record(u8* data, std::size_t used, cupti::activity** record) {
  u8* const last = reinterpret_cast<u8*>(*record);
  u8* const next = last == nullptr ? data : last + read<frame>(last - sizeof(frame)).size;
  if (next >= data + used) return cupti::no_more_records;
  *record = reinterpret_cast<cupti::activity*>(next + sizeof(frame));
  return cupti::success;
}

/// The best of a few tries, as the thread may lose the CPU between two readings.
record_copier::both_clocks record_copier::read_clocks(clock of_profiler) const {
  both_clocks best;
  u64 least_doubt = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    u64 time = 0;
    const u64 before = of_profiler();
    real_(call::get_timestamp, &time);
    const u64 doubt = of_profiler() - before;
    if (doubt >= least_doubt) continue;
    least_doubt = doubt;
    best = {time, before + doubt / 2};
  }
  return best;
}

bool record_copier::is_wanted(const u8* record) {
  const auto kind = read<u32>(record);
  if (!cupti::is_own_kind(kind)) return true;
  const span wanted = wanted_[kind];
  if (wanted.until == 0) {
    if (kind == cupti::graph && !std::exchange(has_told_of_graphs_, true)) {
      busytime::detail::complain(std::string{profiler_} +
                                 " lacks the kernels in CUDA graphs, as busytime traces those "
                                 "whole; unset BUSYTIME_GRAPHS");
    }
    return false;
  }
  const auto start = read<u64>(record + layout_of(kind).first_time);
  return start == 0 || (start >= wanted.from && start <= wanted.until);
}

void record_copier::add(const u8* record, std::size_t size, const both_clocks& latest) {
  // The profiler may have been built for a later CUPTI, whose records are longer.
  constexpr std::size_t slack = 256;
  const std::size_t aligned = (size + 7) / 8 * 8, needed = sizeof(frame) + aligned + slack;
  // Kineto reads its buffers in any order, and a correlation must precede its launch's records.
  const auto kind = read<u32>(record);
  const bool begins_launch = kind == external_correlation && last_kind_ != external_correlation;
  last_kind_ = kind;
  if (used_ + needed + (begins_launch ? size_ / 32 : 0) > size_) exchange_buffer(true);
  if (needed > size_) return;  // it has refused, as it does when it wants no more
  write(buffer_ + used_, frame{frame::expected, static_cast<u32>(aligned)});
  u8* const copy = buffer_ + used_ + sizeof(frame);
  std::memcpy(copy, record, size);

  const layout at = layout_of(kind);
  const auto since = [](u64 time, u64 origin) {
    return static_cast<double>(static_cast<std::int64_t>(time - origin));
  };
  const double rate = since(latest.profiler, at_opening_.profiler) /
                      std::max(1.0, since(latest.cupti, at_opening_.cupti));
  for (std::size_t i = 0, place = at.first_time; i < at.times && place < size; ++i, place += 8) {
    const auto time = read<u64>(copy + place);
    if (time == 0) continue;
    const std::int64_t passed = std::llround(since(time, at_opening_.cupti) * rate);
    write(copy + place, at_opening_.profiler + static_cast<u64>(passed));
  }
  for (std::size_t i = 0, place = at.first_name; i < at.names; ++i, place += sizeof(char*)) {
    write(copy + place, keep(read<const char*>(copy + place)));
  }
  used_ += sizeof(frame) + aligned;
}

void record_copier::exchange_buffer(bool borrows) {
  if (buffer_ != nullptr) reader_.complete(nullptr, 0, buffer_, size_, used_);
  buffer_ = nullptr;
  size_ = used_ = 0;
  std::size_t most_records = 0;
  if (borrows) reader_.request(&buffer_, &size_, &most_records);
  if (buffer_ == nullptr) size_ = 0;
}

const char* record_copier::keep(const char* name) {
  if (name == nullptr) return nullptr;
  const auto known = names_.find(name);
  return (known != names_.end() ? known : names_.insert(*new std::string{name}).first)->data();
}

}  // namespace sharing
