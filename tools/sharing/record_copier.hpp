// Copies the records in busytime's buffers into a profiler's.
#pragma once

#include <array>
#include <mutex>
#include <string_view>
#include <unordered_set>

#include "real_cupti.hpp"

namespace sharing {

/// A profiler reads its records long after the profile, when busytime may have finalised CUPTI. So
/// the copies need nothing of CUPTI's: they have names of their own, and are framed by their sizes.
class record_copier {
 public:
  struct reader {
    cupti::request_buffer request = nullptr;
    cupti::complete_buffer complete = nullptr;
    sharing::clock clock = nullptr;
  };

  record_copier(const real_cupti& real, const char* profiler) : real_{real}, profiler_{profiler} {}

  void open(const reader& given);
  /// busytime's own kinds are recorded all the time, and copied only from while they were wanted.
  void want(u32 kind, bool is_wanted);
  /// On any thread.
  void copy(u8* data, std::size_t used);
  /// Gives the profiler what has been copied so far.
  void hand_over(bool closes);
  /// Closes it without a call of the profiler.
  void abandon();

  static bool is_copy(const u8* data, std::size_t used);
  /// cuptiActivityGetNextRecord, for a copy.
  static result next_record(u8* data, std::size_t used, cupti::activity** record);

 private:
  struct both_clocks {
    u64 cupti = 0, profiler = 0;
  };
  struct span {
    u64 from = UINT64_MAX, until = 0;
  };

  [[nodiscard]] both_clocks read_clocks(clock of_profiler) const;
  bool is_wanted(const u8* record);
  void add(const u8* record, std::size_t size, const both_clocks& latest);
  void exchange_buffer(bool borrows);
  const char* keep(const char* name);

  const real_cupti& real_;
  const char* profiler_;
  std::mutex mutex_;
  reader reader_;  ///< all null unless it is open
  both_clocks at_opening_;
  std::array<span, cupti::context_switch + 1> wanted_{};
  u8* buffer_ = nullptr;
  std::size_t size_ = 0, used_ = 0;
  u32 last_kind_ = 0;
  std::unordered_set<std::string_view> names_;  ///< never freed
  bool has_told_of_graphs_ = false;
};

}  // namespace sharing
