// The running totals of one device's account.
#pragma once

#include <algorithm>
#include <utility>

#include "../../../report/report.hpp"
#include "../../base/containers/vector.hpp"
#include "../../base/limits.hpp"
#include "../../formats/values/names.hpp"
#include "../history/stack_log.hpp"
#include "../names/catalog.hpp"
#include "communication_totals.hpp"
#include "coverage.hpp"
#include "line_votes.hpp"
#include "spread.hpp"

BUSYTIME_BEGIN_DETAIL

/// What the findings need to know of an `idle_time`. These times leave out busytime's own cost.
struct idle_detail {
  /// In gaps that are no longer than a slow launch. Only gaps in which the host was late count.
  nanoseconds brief = 0;
  nanoseconds brief_before_graphs = 0;  ///< the part of `brief` that the launch of a graph ended
  std::uint64_t brief_gaps = 0;         ///< each counts for the entry that has its last moment
  std::uint64_t drains = 0;             ///< waits that emptied the queue
  nanoseconds input = 0;  ///< the program slept until it had input; in none of the others
  spread lost;            ///< everything, except the host's time in brief gaps
};

struct idle_entry : idle_detail {
  idle_cause cause = idle_cause::other;
  std::uint32_t row = 0, text = none;
  nanoseconds time = 0;
  std::uint64_t gaps = 0;
  std::uint64_t last_gap = 0;  ///< the number of the operation that ended it
  line_votes lines;
};

/// The latest wait that emptied the device's queue.
struct drain {
  nanoseconds ended = -never;
  /// How far ahead of the device the host would still be if it had not waited.
  nanoseconds lead = 0;
  std::uint64_t expires = 0;  ///< a count of operations
  sampled_stack stack;
  std::uint32_t row = 0, text = none;
};

struct explained_gap {
  nanoseconds from = never, to = never;
  nanoseconds by_cause[output::idle_cause_count]{};
};

struct device_totals {
  coverage all, kernels;
  communication_totals communication;
  spread copies_alone;  ///< copies and memsets, while no earlier operation ran
  drain last_drain;
  explained_gap last_gap;
  nanoseconds last_pageable_copy = never;  ///< when it was launched
  nanoseconds neighbour_seen = never;      ///< first, after some of its work had been added up
  std::uint16_t last_thread = 0;           ///< launched the operation that ends last
  bool only_causes = false;                ///< idle time is not split by scope and call
  vector<idle_entry> idle;

  void add(const operation& op) {
    if (op.start >= counted_until_) return add_from_start(op);
    operation rest = op;
    rest.start = counted_until_;
    rest.end = std::max(op.end, counted_until_);
    add_from_start(rest);
  }

  /// Begins an interval where `before` ended, so that no moment is in the busy time of both.
  void continue_after(const device_totals& before) {
    counted_until_ = std::max(before.counted_until_, before.all.end);
  }

  /// Adds up the entries of rows that have merged. A gap that had a part in two of them is counted
  /// twice, but never more gaps than there were.
  [[gnu::cold]] void merge_rows(const catalog& names) {
    communication.merge_rows(names);
    const auto is_old = [&](const idle_entry& each) { return names.rows[each.row].merged; };
    if (std::none_of(idle.begin(), idle.end(), is_old)) return;
    indices_ = {};
    for (const idle_entry& from : std::exchange(idle, {})) {
      idle_entry& into = idle_for(from.cause, names.current_row(from.row), from.text);
      into.time += from.time;
      into.gaps = std::min(into.gaps + from.gaps, all.operations - 1);
      into.last_gap = std::max(into.last_gap, from.last_gap);
      into.brief += from.brief;
      into.brief_before_graphs += from.brief_before_graphs;
      into.brief_gaps += from.brief_gaps;
      into.drains += from.drains;
      into.input += from.input;
      into.lost.merge(from.lost);
      into.lines.merge(from.lines);
    }
  }

  idle_entry& idle_for(idle_cause cause, std::uint32_t row, std::uint32_t text) {
    if (only_causes) {
      while (idle.size() <= static_cast<std::size_t>(cause)) {
        const auto next = static_cast<idle_cause>(idle.size());
        idle.emplace_back().cause = next;
      }
      return idle[static_cast<std::size_t>(cause)];
    }
    const auto key = [&] { return pair_key(row << 3U | static_cast<std::uint32_t>(cause), text); };
    std::uint32_t index = indices_.get(key());
    if (index == none && idle.size() >= limit::idle_entries) {
      row = catalog::overflow;
      index = indices_.get(key());
    }
    if (index != none) return idle[index];
    indices_.set(key(), size32(idle));
    idle_entry& added = idle.emplace_back();
    added.cause = cause;
    added.row = row;
    added.text = text;
    return added;
  }

 private:
  void add_from_start(const operation& op) {
    if (op.kind == work_kind::kernel) {
      communication.cover(op, kernels);
      kernels.add(op);
    } else if (op.end > all.end) {
      copies_alone.add(all.busy, op.ran_after(all.end));
    }
    if (op.end > all.end) last_thread = op.thread;
    if (const nanoseconds away = op.away(std::max(op.start, all.end), op.end); away > 0) {
      idle_entry& entry = idle_for(idle_cause::other_process, op.row, none);
      entry.time += away;
      ++entry.gaps;
    }
    all.add(op);
  }

  index_map indices_;
  nanoseconds counted_until_ = -never;
};

BUSYTIME_END_DETAIL
