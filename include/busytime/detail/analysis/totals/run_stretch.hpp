// The bounded part of a run that the findings replay: operations, and what their threads did.
#pragma once

#include <algorithm>

#include "../../../report/report.hpp"
#include "../history/history.hpp"
#include "../names/catalog.hpp"

BUSYTIME_BEGIN_DETAIL

/// Holds a short run whole. Of a longer one it keeps up to four pieces, ever further apart, so that
/// nearly all operations are only counted.
class run_stretch {
 public:
  /// Operations per piece, since a reset and in an interval.
  static constexpr std::uint32_t long_piece = 4096, short_piece = 1024;

  struct item {
    nanoseconds start, end, launched, returned;
    nanoseconds in_stack;  ///< how long its thread then took to note its stack
    std::uint64_t size, piece;
    std::uint32_t row, work, order, pause_changes;
    std::uint32_t entries;  ///< how many belong to it
    std::uint32_t after, also_after;
    std::uint16_t thread;
    ordering via, also_via;
    bool in_graph, after_sleep;
    bool after_break;  ///< the operation before it is not here
  };

  struct entry {
    /// A thread's scope changed, it was in a CUDA call, or the device lost `to - from`.
    enum class type : std::uint8_t { scope, call, lost, brief };
    nanoseconds from, to;
    nanoseconds own_until;  ///< as in a stall
    std::uint32_t name;     ///< a row, or the text of a call
    type what;
    idle_cause cause = idle_cause::other;
  };

  /// Gets every operation in order of their start. Returns whether it keeps this one.
  bool add(const operation& op, const operation_history& history, std::uint32_t piece_size) {
    if (left_ == 0) begin_piece(piece_size);
    --left_;
    const bool kept = room_ > 0;
    if (kept) keep(op, history);
    broken_ = !kept;
    return kept;
  }

  /// Of the gap before the operation that was kept last.
  void add_idle(bool brief, idle_cause cause, std::uint32_t text, nanoseconds time) {
    if (brief) add_idle({0, time, 0, none, entry::type::brief});
    if (cause != idle_cause::launch && (!brief || cause != idle_cause::host))
      add_idle({0, time, 0, text, entry::type::lost, cause});
  }

  /// Whether it has every operation.
  [[nodiscard]] bool is_whole() const { return seen_ - left_ == items.size(); }

  /// The threads' scopes are of no use to it before this time.
  [[nodiscard]] nanoseconds needs_scopes_from() const {
    return broken_ || items.empty() ? never : items.back().launched - clock_slack;
  }

  vector<item> items;
  vector<entry> entries;  ///< in the order of their items

 private:
  static constexpr std::uint64_t most_pieces = 4;
  static constexpr std::int64_t entries_per_item = 8;

  struct cursor {
    nanoseconds until = -never;  ///< what the thread did before has been copied
    std::uint64_t piece = 0;
  };

  [[gnu::noinline]] void begin_piece(std::uint32_t size) {
    seen_ += left_ = size;
    if (++piece_ > most_pieces * stride_) thin_out();
    room_ = piece_ % stride_ == 0 ? entries_per_item * size : 0;
  }

  /// The first piece goes first, as it holds the start-up.
  void thin_out() {
    stride_ *= 2;
    const vector<item> old_items = std::move(items);
    const vector<entry> old_entries = std::move(entries);
    const entry* next = old_entries.begin();
    bool dropped = false;
    for (const item& each : old_items) {
      next += each.entries;
      const bool follows_dropped = std::exchange(dropped, each.piece % stride_ != 0);
      if (dropped) continue;
      items.push_back(each);
      items.back().after_break |= follows_dropped;
      entries.append(next - each.entries, next);
    }
  }

  [[gnu::noinline]] void keep(const operation& op, const operation_history& history) {
    const bool after_break =
        broken_ || items.empty() || items.back().pause_changes != op.pause_changes;
    if (after_break) cursors_.clear();
    const sampled_stack stack = history.stacks.of_call(op.thread, op.launched, op.returned);
    const nanoseconds in_stack =
        stack.calls > 0 ? std::max<nanoseconds>(stack.time - op.returned, 0) : 0;
    items.push_back({op.start,       op.end,           op.launched,
                     op.returned,    in_stack,         op.size,
                     piece_,         op.row,           op.work,
                     op.order,       op.pause_changes, 0,
                     op.after,       op.also_after,    op.thread,
                     op.via,         op.also_via,      op.node != none || op.whole_graph,
                     op.after_sleep, after_break});
    if (op.thread >= cursors_.size()) cursors_.resize(op.thread + 1U);
    cursor& copied = cursors_[op.thread];
    if (copied.piece == 0) copied.until = op.launched;

    const ring<host_log::scope_change>& scopes = history.host.of(op.thread);
    sequence at = scopes.lower_bound(&host_log::scope_change::time, copied.until + 1);
    if (std::exchange(copied.piece, piece_) != piece_) {
      const std::uint32_t row = at > scopes.first() ? scopes[at - 1].row : catalog::root;
      push({copied.until, 0, 0, row, entry::type::scope});
    }
    for (; at < scopes.end() && scopes[at].time <= op.returned && room_ > 0; ++at) {
      push({scopes[at].time, 0, 0, scopes[at].row, entry::type::scope});
    }
    if (const ring<stall_log::stall>* calls = history.stalls.of(op.thread)) {
      at = calls->lower_bound(&stall_log::stall::to, copied.until + 1);
      for (; at < calls->end() && (*calls)[at].to <= op.returned && room_ > 0; ++at) {
        const stall_log::stall& call = (*calls)[at];
        push({call.from, call.to, call.own_until, call.text, entry::type::call});
      }
    }
    copied.until = std::max(copied.until, op.returned);
  }

  void add_idle(const entry& lost) {
    for (entry* own = entries.end() - std::min(items.back().entries, 3U); own != entries.end();
         ++own) {
      if (own->what != lost.what || own->cause != lost.cause || own->name != lost.name) continue;
      own->to += lost.to;
      return;
    }
    push(lost);
  }

  void push(const entry& added) {
    entries.push_back(added);
    ++items.back().entries;
    --room_;
  }

  vector<cursor> cursors_;  ///< by thread
  std::uint64_t seen_ = 0, left_ = 0;
  std::uint64_t piece_ = 0, stride_ = 1;  ///< a piece is kept if its number is a multiple
  std::int64_t room_ = 0;                 ///< for entries, in this piece
  bool broken_ = false;
};

BUSYTIME_END_DETAIL
