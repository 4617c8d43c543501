// The running totals of one device's collectives. Their size does not grow with the run's length,
// and all ranks of a communicator keep the same samples and marks without talking to each other.
#pragma once

#include <algorithm>
#include <utility>

#include "../../../report/communication.hpp"
#include "../history/collective_table.hpp"
#include "../names/catalog.hpp"
#include "coverage.hpp"

BUSYTIME_BEGIN_DETAIL

struct collective_totals {
  struct sample {
    std::uint64_t number;
    nanoseconds time;
  };

  collective_note all{};  ///< with the bytes of all calls
  std::uint32_t row = 0, size_class = 0;
  std::uint64_t calls = 0;
  nanoseconds sum = 0;
  vector<sample> samples;  ///< the last is the next to go

  /// The calls that stay are spread evenly over the run, and follow no period of the program.
  void offer(const sample& next) {
    const sample* at = samples.end();
    while (at != samples.begin() && at[-1].number * golden_ratio > next.number * golden_ratio) --at;
    samples.insert(at, next);
    if (samples.size() > limit::collective_samples) samples.pop_back();
  }
};

struct channel_totals {
  collective_note first{};
  std::uint64_t calls = 0, stride = 1;
  nanoseconds inside = 0, longest = 0;
  vector<progress_mark> marks;

  /// The same on every rank; 0 if that can't be known. NCCL does not see the replays of a graph, so
  /// they are counted here, and a pause loses count of them.
  std::uint64_t number_of(const operation& op) {
    if (calls == 0) pause_changes_ = op.pause_changes;
    if (op.node != none) {
      ++replayed_;
    } else {
      const auto step = static_cast<std::int32_t>(op.collective_number - low_half(launched_));
      launched_ += launched_ == 0 ? op.collective_number : static_cast<std::uint64_t>(step);
    }
    return replayed_ > 0 && op.pause_changes != pause_changes_ ? 0 : launched_ / 2 + replayed_;
  }

  void add_mark(const progress_mark& mark) {
    marks.push_back(mark);
    longest = 0;
    while (marks.size() > limit::progress_marks) {
      stride *= 2;
      const vector<progress_mark> old = std::exchange(marks, {});
      duration most{};
      for (const progress_mark& each : old) {
        most = std::max(most, each.longest);
        if (each.number % stride == 0) marks.emplace_back(each).longest = std::exchange(most, {});
      }
      longest = std::max(longest, static_cast<nanoseconds>(most.count() * 1e6));
    }
  }

 private:
  std::uint64_t launched_ = 0, replayed_ = 0;  ///< the first in steps of two
  std::uint32_t pause_changes_ = 0;
};

class communication_totals {
 public:
  /// For each kernel, before it is added to `kernels`.
  void cover(const operation& op, const coverage& kernels) {
    if (op.collective != 0) {
      if (collectives.operations == 0) computing = kernels;
      collectives.add(op);
    } else if (collectives.operations > 0) {
      computing.add(op);
    }
  }

  /// Null if it is one too many.
  channel_totals* channel_for(const collective_note& call) {
    for (channel_totals& each : channels) {
      if (channel_of(each.first) == channel_of(call)) return &each;
    }
    if (channels.size() >= limit::communicators) return nullptr;
    channels.emplace_back().first = call;
    return &channels.back();
  }

  /// Past the limit, collectives lose their scope, and then their communicator.
  collective_totals& row_for(collective_note call, std::uint32_t size_class, std::uint32_t row) {
    const auto key = [&] {
      return pair_key(row, size_class << 8U | call.kind) * golden_ratio + call.communicator;
    };
    if (!rows.has_room_for(key(), limit::collective_rows)) row = catalog::overflow;
    if (!rows.has_room_for(key(), 2 * limit::collective_rows)) call.communicator = 0;
    collective_totals& found = rows[key()];
    found.all = {call.communicator, found.all.bytes + call.bytes, call.kind};
    found.row = row;
    found.size_class = size_class;
    return found;
  }

  [[gnu::cold]] void merge_rows(const catalog& names) {
    const sparse_totals<collective_totals> old = std::exchange(rows, {});
    for (const auto& [key, from] : old.entries()) {
      collective_totals& into = row_for(from.all, from.size_class, names.current_row(from.row));
      into.calls += from.calls;
      into.sum += from.sum;
      for (const collective_totals::sample& each : from.samples) into.offer(each);
    }
  }

  coverage computing, collectives;  ///< both are empty until the first collective
  sparse_totals<collective_totals> rows;
  vector<channel_totals> channels;
};

BUSYTIME_END_DETAIL
