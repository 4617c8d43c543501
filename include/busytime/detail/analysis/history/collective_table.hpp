// Tells which kernels are collectives, and what NCCL has said about each.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// Equal for the collectives that are numbered together.
constexpr std::uint64_t channel_of(const collective_note& call) {
  return call.communicator + (call.kind == send_or_receive ? 1 : 0);
}

class collective_table {
 public:
  /// What the kernel of a launch is, if it turns out to be NCCL's.
  struct launched {
    std::uint32_t number = 0;  ///< in its channel; it may wrap
    std::uint16_t call = 0;    ///< an index of this table, or 0
  };

  void define(const batch& input, const std::vector<std::string>& texts) {
    for (const work_record& work : input.works) {
      const std::string_view name = collective_in(texts[work.name]);
      by_work_.push_back(name.empty() ? 0 : index_of({0, 0, collective_kind(name)}));
    }
  }

  /// Calls in a pause are numbered too, so the ranks agree whenever each of them traces.
  void on_note(std::uint16_t thread, collective_note call) {
    if (thread >= next_.size()) next_.resize(thread + 1U);
    next_[thread] = {};
    if (call.kind >= collective_kinds) return;
    const std::uint32_t before = numbers_.get(channel_of(call));
    if (before == none && numbers_.size() >= limit::communicators) call.communicator = 0;
    // The map can't hold `none`, so the numbers are kept in steps of two.
    const std::uint32_t number = before == none ? 2 : before + 2;
    numbers_.set(channel_of(call), number);
    if ((call.flags & collective_note::unordered) == 0) next_[thread] = {number, index_of(call)};
  }

  /// The thread launches a kernel.
  launched take(std::uint16_t thread) {
    return thread < next_.size() ? std::exchange(next_[thread], {}) : launched{};
  }

  /// For `operation::collective`. A kernel that NCCL has not described has only its name.
  [[nodiscard]] std::uint16_t index_for(std::uint32_t work, std::uint16_t described) const {
    return by_work_[work] != 0 && described != 0 ? described : by_work_[work];
  }

  const collective_note& operator[](std::uint16_t index) const { return calls_[index - 1U]; }

 private:
  std::uint16_t index_of(collective_note call) {
    const auto key = [&] {
      return (call.bytes * 16 + call.kind) * golden_ratio + call.communicator;
    };
    if (indices_.get(key()) == none && calls_.size() >= limit::collective_sizes) call.bytes = 0;
    if (indices_.get(key()) == none) {
      calls_.push_back(call);
      indices_.set(key(), size32(calls_));
    }
    return static_cast<std::uint16_t>(indices_.get(key()));
  }

  static_assert(limit::collective_sizes + (limit::communicators + 2) * collective_kinds <=
                UINT16_MAX);

  vector<collective_note> calls_;
  index_map indices_, numbers_;
  vector<std::uint16_t> by_work_;
  vector<launched> next_;  ///< by thread
};

BUSYTIME_END_DETAIL
