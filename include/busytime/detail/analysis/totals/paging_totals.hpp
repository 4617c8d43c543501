// The page faults and migrations of a row or of the program.
#pragma once

#include <algorithm>
#include <array>

#include "../../../report/summaries.hpp"
#include "../../base/containers/vector.hpp"
#include "../../records/samples.hpp"
#include "quantile_sketch.hpp"

BUSYTIME_BEGIN_DETAIL

class paging_totals {
 public:
  void add(const sample_record& event) {
    const std::uint32_t cause = is_migration(event.what) ? event.text : 0;
    add({event.what, static_cast<paging_cause>(cause), 1, event.value,
         event.end > event.start ? event.end - event.start : 0});
  }

  void add(const paging_totals& more) {
    for (const entry& each : more.entries_) add(each);
  }

  [[nodiscard]] unified_memory_figures figures() const {
    static constexpr std::array causes{"unknown",     "user prefetch", "coherence",
                                       "speculation", "eviction",      "access counters"};
    unified_memory_figures result;
    for (const entry& each : entries_) {
      if (each.what == counter::gpu_fault) {
        result.gpu_fault_groups = each.amount;
        result.gpu_fault_time = to_duration(each.time);
      } else if (each.what == counter::cpu_fault) {
        result.cpu_faults = each.count;
      } else if (each.what == counter::thrashing) {
        result.thrashing = each.count;
      } else {
        const char* direction = each.what == counter::to_device ? "HtoD"
                                : each.what == counter::to_host ? "DtoH"
                                                                : "DtoD";
        result.migrations.push_back({direction, causes[static_cast<std::size_t>(each.cause)],
                                     each.count, each.amount, to_duration(each.time)});
        if (each.cause == paging_cause::eviction) result.evictions += each.count;
      }
    }
    return result;
  }

 private:
  struct entry {
    counter what;
    paging_cause cause;
    std::uint64_t count, amount;
    nanoseconds time;
  };

  void add(const entry& more) {
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const entry& each) {
      return each.what == more.what && each.cause == more.cause;
    });
    if (found == entries_.end()) return entries_.push_back(more);
    found->count += more.count;
    found->amount += more.amount;
    found->time += more.time;
  }

  vector<entry> entries_;
};

BUSYTIME_END_DETAIL
