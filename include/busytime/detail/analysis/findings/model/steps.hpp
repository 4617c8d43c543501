// A stretch of a run as steps that wait for one another, and the changes that a replay can make.
#pragma once

#include <string_view>

#include "../../totals/run_stretch.hpp"

BUSYTIME_BEGIN_DETAIL

/// A set of remedies. Each step says what they do to it.
using remedies = std::uint8_t;

namespace remedy {
inline constexpr remedies fewer_launches = 1, no_waits = 2, no_allocation = 4, no_release = 8,
                          no_host_work = 16, pinned = 32, overlapped = 64, no_default_stream = 128;
}  // namespace remedy

/// What a replay does differently.
struct model_change {
  remedies applied = 0;
  /// Steps that are in `rows` and of `works` take this share of what they took beyond `floor`.
  double factor = 1;
  nanoseconds floor = 0;
  vector<bool> rows{}, works{};  ///< by their indices in the catalog; empty for all
  bool host_too = false;

  /// `work` is `none` for a step of the host.
  [[nodiscard]] bool selects(std::uint32_t row, std::uint32_t work) const {
    return (rows.empty() || rows[row]) && (work == none ? host_too : works.empty() || works[work]);
  }
};

/// An operation, or a piece of a thread's time. Its length leaves out busytime's own cost.
struct model_step {
  /// Values of `queue`.
  static constexpr std::uint32_t no_queue = 0, all_queues = 1, first_queue = 2;

  nanoseconds length;
  std::uint32_t row;
  remedies removed_by = 0;  ///< then it takes only `least`
  /// Then a thread does not wait in it, and nobody waits for an operation.
  remedies freed_by = 0;
  /// The operations of one thread are a queue. A thread's step waits for those so far.
  std::uint32_t queue = no_queue;
  std::uint32_t work = none;
  nanoseconds least = 0;
  std::uint32_t links_end = 0;
};

/// A step begins no sooner than `latency` after the end of the earlier step `from`.
struct model_link {
  std::uint32_t from;
  remedies cut_by = 0;
  nanoseconds latency = 0;
};

struct step_list {
  /// For the step that is added next. Does nothing for `none`.
  void link(const model_link& added) {
    if (added.from != none) links.push_back(added);
  }

  std::uint32_t add(const model_step& added) {
    steps.push_back(added);
    steps.back().links_end = size32(links);
    return size32(steps) - 1;
  }

  vector<model_step> steps;
  vector<model_link> links;
};

inline bool allocates(std::string_view call) {
  return contains_any(call, {"lloc", "Free", "HostRegister", "HostUnregister", "cuMemCreate",
                             "cuMemRelease", "cuMemMap", "cuMemUnmap", "cuMemSetAccess"});
}

/// What the model needs to know of a work.
struct work_traits {
  /// A smaller copy costs its latency, whatever the memory and the stream.
  static constexpr std::uint64_t least_pageable = 8192, least_overlapped = 262144;

  work_traits() = default;
  work_traits(const work_record& work, const catalog& names)
      : device{work.device},
        is_kernel{work.kind == work_kind::kernel},
        uploads{work.kind == work_kind::copy && names.texts[work.name] == "HtoD"},
        downloads{work.kind == work_kind::copy && names.texts[work.name] == "DtoH"},
        pageable{(uploads || downloads) && names.texts[work.detail] == "pageable"} {}

  /// The remedy that is meant for a copy of this size, if any.
  [[nodiscard]] remedies remedy_for(std::uint64_t bytes) const {
    if (pageable) return bytes >= least_pageable ? remedy::pinned : 0;
    return (uploads || downloads) && bytes >= least_overlapped ? remedy::overlapped : 0;
  }

  std::uint32_t device = 0;
  bool is_kernel = false, uploads = false, downloads = false, pageable = false;
};

BUSYTIME_END_DETAIL
