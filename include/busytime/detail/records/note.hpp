// A note: something that happened on a host thread. Every item is stored in the same few words, so
// that a queue can hold any note, and a recording can store them all alike.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "../base/containers/keys.hpp"
#include "collectives.hpp"
#include "note_items.hpp"
#include "stacks.hpp"

BUSYTIME_BEGIN_DETAIL

// clang-format off
enum class note_kind : std::uint8_t {
  open, close, adopt, thread_end, ticket_dropped, elapsed, enter, leave, blocked, api,
  event_record, event_wait, event_destroy, capture_begin, capture_end,
  graph_created, graph_destroyed, graph_updated, node_created, node_cloned, node_inlined, edge,
  collective,
  pause, resume, reset, tracing_lost, stream_destroyed, context_destroyed,
  collection,
  declared, allocated, freed, tracing_began, stack, neighbours, fault,
};
// clang-format on

/// Any item, on its way into a note.
class note_item {
  using is = note_kind;

 public:
  note_item(open_note x) : note_item{is::open, x.call, x.parent, x.site, x.flags} {}
  note_item(close_note x) : note_item{is::close, x.id, 0, 0, x.flags} {}
  note_item(adopt_note x) : note_item{is::adopt, x.id, x.call, x.site, x.flags} {}
  note_item(follow_note x) : note_item{is::adopt, 0, x.leader, 0, adopt_note::follows} {}
  note_item(thread_end_note) : note_item{is::thread_end} {}
  note_item(ticket_dropped_note x) : note_item{is::ticket_dropped, x.call} {}
  note_item(elapsed_note x) : note_item{is::elapsed, x.call, word(x.length), x.site, x.flags} {}
  note_item(enter_note x) : note_item{is::enter, x.graph, x.text, x.correlation, x.flags} {}
  note_item(leave_note x) : note_item{is::leave, x.stream, 0, x.error, x.flags} {}
  note_item(blocked_note x) : note_item{is::blocked, word(x.began), 0, x.text, x.flags} {}
  note_item(api_note x) : note_item{is::api, word(x.length), 0, x.text, x.flags} {}
  note_item(event_record_note x) : note_item{is::event_record, x.event, x.stream} {}
  note_item(event_wait_note x) : note_item{is::event_wait, x.event, x.stream} {}
  note_item(event_destroy_note x) : note_item{is::event_destroy, x.event} {}
  note_item(capture_begin_note) : note_item{is::capture_begin} {}
  note_item(capture_end_note) : note_item{is::capture_end} {}
  note_item(graph_created_note x) : note_item{is::graph_created, x.graph} {}
  note_item(graph_destroyed_note x) : note_item{is::graph_destroyed, x.graph} {}
  note_item(graph_updated_note x) : note_item{is::graph_updated, x.executable, x.original} {}
  note_item(node_created_note x) : note_item{is::node_created, x.node, 0, 0, x.flags} {}
  note_item(node_cloned_note x) : note_item{is::node_cloned, x.node, x.original} {}
  note_item(node_inlined_note x) : note_item{is::node_inlined, x.node, x.former} {}
  note_item(edge_note x) : note_item{is::edge, x.node, x.after} {}
  note_item(collective_note x)
      : note_item{is::collective, x.communicator, x.bytes, x.kind, x.flags} {}
  note_item(pause_note x) : note_item{is::pause, 0, 0, 0, x.flags} {}
  note_item(resume_note x) : note_item{is::resume, 0, 0, 0, x.flags} {}
  note_item(reset_note x) : note_item{is::reset, 0, 0, 0, x.flags} {}
  note_item(tracing_lost_note) : note_item{is::tracing_lost} {}
  note_item(stream_destroyed_note x) : note_item{is::stream_destroyed, x.stream} {}
  note_item(context_destroyed_note x) : note_item{is::context_destroyed, x.context} {}
  note_item(collection_note x) : note_item{is::collection, word(x.length)} {}
  note_item(declared_note x) : note_item{is::declared, x.call, x.amount, 0, x.flags} {}
  note_item(allocated_note x) : note_item{is::allocated, x.allocation, x.bytes, x.device} {}
  note_item(freed_note x) : note_item{is::freed, x.allocation} {}
  note_item(tracing_began_note x) : note_item{is::tracing_began, 0, 0, 0, x.flags} {}
  note_item(neighbours_note x) : note_item{is::neighbours, word(x.length), 0, x.device, x.flags} {}
  note_item(stack_note x)
      : note_item{is::stack, word(x.length), pair_key(x.thread, x.calls), x.stack, x.flags} {}
  note_item(fault_note x) : note_item{is::fault, 0, 0, x.error} {}

 private:
  friend class note;

  explicit note_item(note_kind kind, std::uint64_t a = 0, std::uint64_t b = 0, std::uint32_t c = 0,
                     std::uint8_t flags = 0)
      : a_{a}, b_{b}, c_{c}, kind_{kind}, flags_{flags} {}

  static std::uint64_t word(nanoseconds time) { return static_cast<std::uint64_t>(time); }

  std::uint64_t a_, b_;
  std::uint32_t c_;
  note_kind kind_;
  std::uint8_t flags_;
};

struct batch;

class note {
 public:
  note() = default;
  note(nanoseconds at, std::uint16_t on, const note_item& item)
      : time{at},
        thread{on},
        kind{item.kind_},
        flags{item.flags_},
        c{item.c_},
        a{item.a_},
        b{item.b_} {}

  // Only the one that `kind` names may be called.
  [[nodiscard]] open_note open() const { return {a, b, c, flags}; }
  [[nodiscard]] close_note close() const { return {a, flags}; }
  [[nodiscard]] adopt_note adopt() const { return {a, b, c, flags}; }
  [[nodiscard]] follow_note follow() const { return {static_cast<std::uint16_t>(b)}; }
  [[nodiscard]] ticket_dropped_note ticket_dropped() const { return {a}; }
  [[nodiscard]] elapsed_note elapsed() const { return {a, time_in(b), c, flags}; }
  [[nodiscard]] enter_note enter() const { return {low_half(a), low_half(b), c, flags}; }
  [[nodiscard]] leave_note leave() const { return {a, c, flags}; }
  [[nodiscard]] blocked_note blocked() const { return {time_in(a), c, flags}; }
  [[nodiscard]] api_note api() const { return {time_in(a), c, flags}; }
  [[nodiscard]] event_record_note event_record() const { return {a, b}; }
  [[nodiscard]] event_wait_note event_wait() const { return {a, b}; }
  [[nodiscard]] event_destroy_note event_destroy() const { return {a}; }
  [[nodiscard]] graph_created_note graph_created() const { return {low_half(a)}; }
  [[nodiscard]] graph_destroyed_note graph_destroyed() const { return {low_half(a)}; }
  [[nodiscard]] graph_updated_note graph_updated() const { return {low_half(a), low_half(b)}; }
  [[nodiscard]] node_created_note node_created() const { return {a, flags}; }
  [[nodiscard]] node_cloned_note node_cloned() const { return {a, b}; }
  [[nodiscard]] node_inlined_note node_inlined() const { return {a, b}; }
  [[nodiscard]] edge_note edge() const { return {a, b}; }
  [[nodiscard]] collective_note collective() const { return {a, b, c, flags}; }
  [[nodiscard]] pause_note pause() const { return {flags}; }
  [[nodiscard]] reset_note reset() const { return {flags}; }
  [[nodiscard]] stream_destroyed_note stream_destroyed() const { return {a}; }
  [[nodiscard]] context_destroyed_note context_destroyed() const { return {low_half(a)}; }
  [[nodiscard]] collection_note collection() const { return {time_in(a)}; }
  [[nodiscard]] declared_note declared() const { return {a, b, flags}; }
  [[nodiscard]] allocated_note allocated() const { return {a, b, c}; }
  [[nodiscard]] freed_note freed() const { return {a}; }
  [[nodiscard]] tracing_began_note tracing_began() const { return {flags}; }
  [[nodiscard]] neighbours_note neighbours() const { return {time_in(a), c, flags}; }
  [[nodiscard]] stack_note stack() const {
    return {time_in(a), c, low_half(b), static_cast<std::uint16_t>(high_half(b)), flags};
  }
  [[nodiscard]] fault_note fault() const { return {c}; }

  nanoseconds time;
  std::uint16_t thread;
  note_kind kind;

 private:
  friend class recording_reader;
  friend void record_batch(std::string& to, const batch& input);

  std::uint8_t flags;
  std::uint32_t c;
  std::uint64_t a, b;

  static nanoseconds time_in(std::uint64_t word) { return static_cast<nanoseconds>(word); }
};

static_assert(sizeof(note) == 32 && std::is_trivial_v<note>);

BUSYTIME_END_DETAIL
