// The scopes that threads were in, and the CUDA calls that can wait for a device.
#pragma once

#include <string>
#include <vector>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/strings.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

class host_log {
 public:
  struct scope_change {
    nanoseconds time;
    std::uint32_t row;  ///< of the innermost open scope from then on
  };

  /// `async_copy` waits only for pageable memory, and `waits_too` always.
  enum class call_kind : std::uint8_t { other, synchronize, async_copy, waits_too };

  void define(const batch& input, const std::vector<std::string>& all_texts) {
    for (const std::string& text : input.texts) kinds_.push_back(kind_of_name(text));
    for (const work_record& work : input.works) {
      reads_back_.push_back(work.kind == work_kind::copy && all_texts[work.name] == "DtoH");
      pageable_.push_back(work.kind == work_kind::copy && all_texts[work.detail] == "pageable");
    }
  }

  [[nodiscard]] bool reads_back(std::uint32_t work) const { return reads_back_[work]; }
  [[nodiscard]] bool copies_pageable_memory(std::uint32_t work) const { return pageable_[work]; }

  [[nodiscard]] call_kind kind_of(std::uint32_t text) const {
    return text < kinds_.size() ? kinds_[text] : call_kind::other;
  }

  /// Changes from before `settled` matter only to a long gap, so fewer of them are kept.
  void add(std::uint16_t thread, const scope_change& next, nanoseconds settled) {
    if (thread >= threads_.size()) threads_.resize(thread + 1U);
    ring<scope_change>& log = threads_[thread];
    const auto first_ended_before = [&](nanoseconds time) {
      return log.size() > 1 && log[log.first() + 1].time < time;
    };
    while (first_ended_before(needed_from)) log.pop_front();
    log.push_within(first_ended_before(settled) ? limit::settled_notes : limit::waiting_notes,
                    next);
  }

  [[nodiscard]] const ring<scope_change>& of(std::uint16_t thread) const {
    return thread < threads_.size() ? threads_[thread] : no_changes_;
  }

  bool times_api_calls = false;
  bool runs_python = false;
  nanoseconds needed_from = -never;  ///< no gap that is still to be explained begins earlier

 private:
  static call_kind kind_of_name(const std::string& name) {
    if (contains(name, "Synchronize")) return call_kind::synchronize;
    if (name == "cudaMemcpyAsync") return call_kind::async_copy;
    const bool waits = name == "cudaMemcpy" || name == "cudaFree" || name == "cudaFreeHost";
    return waits ? call_kind::waits_too : call_kind::other;
  }

  vector<ring<scope_change>> threads_;
  ring<scope_change> no_changes_;
  vector<call_kind> kinds_;  ///< by text
  vector<bool> pageable_;    ///< by work
  vector<bool> reads_back_;  ///< by work
};

BUSYTIME_END_DETAIL
