// The page faults and migrations of a row or of the program.
#pragma once

#include <array>

#include "../../../report/summaries.hpp"
#include "../../records/samples.hpp"
#include "../names/sparse_totals.hpp"

BUSYTIME_BEGIN_DETAIL

class paging_totals {
 public:
  void add(const sample_record& event) {
    const std::uint32_t cause = is_migration(event.what) ? event.text : 0;
    entries_[pair_key(static_cast<std::uint32_t>(event.what), cause)].add(
        {1, event.value, event.end > event.start ? event.end - event.start : 0});
  }

  void add(const paging_totals& more) {
    for (const auto& [key, each] : more.entries_.entries()) entries_[key].add(each);
  }

  [[nodiscard]] unified_memory_figures figures() const {
    static constexpr std::array causes{"unknown",     "user prefetch", "coherence",
                                       "speculation", "eviction",      "access counters"};
    unified_memory_figures result;
    for (const auto& [key, each] : entries_.entries()) {
      const auto what = static_cast<counter>(high_half(key));
      if (what == counter::gpu_fault) {
        result.gpu_fault_groups = each.amount;
        result.gpu_fault_time = to_duration(each.time);
      } else if (what == counter::cpu_fault) {
        result.cpu_faults = each.count;
      } else if (what == counter::thrashing) {
        result.thrashing = each.count;
      } else {
        const char* direction = what == counter::to_device ? "HtoD"
                                : what == counter::to_host ? "DtoH"
                                                           : "DtoD";
        result.migrations.push_back(
            {direction, causes[low_half(key)], each.count, each.amount, to_duration(each.time)});
        if (static_cast<paging_cause>(low_half(key)) == paging_cause::eviction)
          result.evictions += each.count;
      }
    }
    return result;
  }

 private:
  struct entry {
    std::uint64_t count = 0, amount = 0;
    nanoseconds time = 0;

    void add(const entry& more) {
      count += more.count;
      amount += more.amount;
      time += more.time;
    }
  };

  sparse_totals<entry> entries_;  ///< by counter and cause
};

BUSYTIME_END_DETAIL
