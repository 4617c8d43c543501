// The engine's side of the C table, and the mark by which other modules find it.
#pragma once

#include <string>
#include <string_view>

#include "../abi/find_engine.hpp"
#include "../abi/link.hpp"
#include "../abi/table.hpp"
#include "../abi/wire.hpp"
#include "../capture/scopes/movable_scopes.hpp"
#include "../formats/own_writers.hpp"
#include "guest_entry.hpp"

BUSYTIME_BEGIN_DETAIL

namespace entry {

inline bool active() noexcept {
  ensure_started();
  guest_entry::on_use();
  return starter::state.get() != phase::off;
}

inline std::string_view view(abi::text text) { return {text.data, text.length}; }

inline void answer(const std::string& text, abi::receiver to) {
  to.take(to.target, {text.data(), text.size()});
}

inline abi::handle open(abi::text name, cu::stream stream, const char* file, int line,
                        bool all_threads) noexcept {
  abi::handle opened{};
  serve([&](engine& e, thread_state& me) {
    opened = e.watched.scopes.open(me, view(name), stream, {file, line},
                                   all_threads ? open_note::all_threads : 0);
  });
  return opened;
}

inline void close(abi::handle scope, bool keep_ticket) noexcept {
  serve([&](engine& e, thread_state& me) {
    e.watched.scopes.close(me, scope, keep_ticket);
    if (keep_ticket) e.watched.cupti.flushes.on_ticket(me, scope.call);
  });
}

inline void push(abi::text name, cu::stream stream, const char* file, int line) noexcept {
  serve([&](engine& e, thread_state& me) {
    e.watched.scopes.push(me, nullptr, view(name), stream, {file, line});
  });
}

inline bool pop() noexcept {
  bool popped = false;
  serve([&](engine& e, thread_state& me) { popped = e.watched.scopes.pop(me, nullptr); });
  return popped;
}

inline abi::position current() noexcept {
  abi::position where{};
  serve([&](engine& e, thread_state& me) { where = e.watched.scopes.current(me); });
  return where;
}

inline abi::handle adopt(abi::position where) noexcept {
  abi::handle adoption{};
  serve([&](engine& e, thread_state& me) { adoption = e.watched.scopes.adopt(me, where); });
  return adoption;
}

inline void name_stream(cu::stream stream, abi::text name) noexcept {
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    e.watched.name_stream(me, stream, view(name));
  });
}

inline void add_work(abi::id call, double bytes, double flops) noexcept {
  serve([&](engine& e, thread_state& me) { e.watched.scopes.add_work(me, call, bytes, flops, 0); });
}

inline void add_items(abi::id call, double items) noexcept {
  serve([&](engine& e, thread_state& me) { e.watched.scopes.add_work(me, call, 0, 0, items); });
}

inline bool read_ticket(abi::handle ticket, double timeout_ms, abi::receiver to) noexcept {
  bool done = true;
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    measurement result;
    done = e.tickets.read(me, ticket, timeout_ms, result);
    if (done || timeout_ms == abi::default_timeout) send(result, to);
  });
  return done;
}

inline void drop_ticket(abi::handle ticket) noexcept {
  serve([&](engine& /*e*/, thread_state& me) {
    early_flushes::on_ticket_dropped(ticket.call);
    me.write(stamp(), ticket_dropped_note{ticket.call});
  });
}

inline void start(const abi::setting* chosen, abi::receiver error) noexcept {
  starter::completes([&] {
    starter::asked_in = process_id();
    answer(starter::start(options_of(chosen)).error, error);
  });
  guest_entry::on_use();
}

inline void read_report(abi::id interval, double timeout_ms, abi::receiver to) noexcept {
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    if (interval == 0) return send(e.reports.read(me, timeout_ms), to);
    e.reports.read_rank();
    send(e.reports.read_interval(me, interval, timeout_ms), to);
  });
}

inline void print(abi::receiver error) noexcept {
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    const report totals = e.reports.read(me, abi::default_timeout);
    answer(output::print_report(totals, text_options_of_environment(), stderr).error, error);
  });
}

inline void render(abi::text bytes, const abi::setting* chosen, abi::output where,
                   abi::receiver to) noexcept {
  starter::completes([&] {
    report result;
    if (!decode(view(bytes), result)) return;
    answer(own_writers::render(result, options_of(chosen).text, where), to);
  });
}

inline abi::id open_interval() noexcept {
  abi::id opened = 0;
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    opened = e.reports.open_interval(me);
  });
  return opened;
}

inline void close_interval(abi::id interval) noexcept {
  // A static one is destroyed by `exit`, which a signal handler may call inside busytime.
  if (lock::held_by_thread > 0) return;
  serve([&](engine& e, thread_state& /*me*/) { e.reports.close_interval(interval); });
}

inline void reset() noexcept {
  serve([](engine& e, thread_state& me) { e.watched.reset(me); });
}

inline void set_paused(bool paused) noexcept {
  const errno_guard keep;
  serve([&](engine& e, thread_state& me) { e.set_paused(me, paused); });
}

inline long long evictions() noexcept {
  if (!is_running()) return -1;
  const activity_reader& activity = engine::instance->watched.cupti.activity;
  return activity.counts_unified_memory ? static_cast<long long>(activity.records.evictions.load())
                                        : -1;
}

inline int inject_nvtx(void* get_export_table) noexcept {
  return is_running() ? nvtx_importer::inject(get_export_table) : 0;
}

inline int inject_nvtx_extension(void* module_info) noexcept {
  return is_running() ? nvtx_importer::inject_extension(module_info) : 0;
}

inline bool before_immediate_exit() noexcept {
  bool done = !is_running();
  serve([&](engine& e, thread_state& me) { done = e.process.before_immediate_exit(me); });
  return done;
}

inline bool write_reports(bool last) noexcept {
  bool written = false;
  serve([&](engine& e, thread_state& me) {
    if (last) e.process.write_final_reports(me);
    written = last || e.process.write_reports_now(me);
  });
  return written;
}

inline abi::wait_check check_waits(abi::wait_check check) noexcept {
  return std::exchange(gives_up_waiting, check);
}

inline void report_loss(abi::text why) noexcept {
  serve(
      [&](engine& e, thread_state& /*me*/) { e.watched.log.report_loss(std::string{view(why)}); });
}

inline void note_collection(long long length) noexcept {
  if (!is_running()) return;
  serve([&](engine& /*e*/, thread_state& me) { me.write(stamp(), collection_note{length}); });
}

inline void warn(abi::text warning) noexcept {
  serve([&](engine& e, thread_state& /*me*/) {
    e.watched.log.warn_for_good(std::string{view(warning)});
  });
}

inline void follow_contexts(abi::context_hook hook) noexcept { context_hook = hook; }

inline abi::movable open_movable(abi::position parent, abi::text name, cu::stream stream,
                                 const char* file, int line, const char* domain,
                                 bool all_threads) noexcept {
  abi::movable opened{};
  serve([&](engine& e, thread_state& me) {
    opened = movable_scopes{e.watched.scopes, me}.open(parent, view(name), stream,
                                                       {file, line, domain}, all_threads);
  });
  return opened;
}

inline bool close_movable(abi::movable scope, bool keep_ticket) noexcept {
  bool stayed = true;
  serve([&](engine& e, thread_state& me) {
    stayed = movable_scopes{e.watched.scopes, me}.close(scope, keep_ticket);
    if (keep_ticket) e.watched.cupti.flushes.on_ticket(me, scope.scope.call);
  });
  return stayed;
}

inline void move_to(abi::position scope) noexcept {
  serve([&](engine& e, thread_state& me) { movable_scopes{e.watched.scopes, me}.move_to(scope); });
}

// clang-format off
inline constexpr abi::table table{
    active, open, close, push, pop, current, adopt, name_stream, add_work, add_items,
    read_ticket, drop_ticket, open_interval, close_interval, read_report, print, render, evictions,
    start, reset, set_paused,
    check_waits, report_loss, warn, note_collection,
    follow_contexts, open_movable, close_movable, move_to,
    starter::on_cuda_init, inject_nvtx, inject_nvtx_extension, before_immediate_exit, write_reports,
    &guest_entry::table};
// clang-format on

/// Runs ahead of the module's own static initialisers, once per file that includes this header.
/// NVTX reads its environment at each module's first call, so an import can't wait for a scope.
[[gnu::constructor(101), gnu::used]] inline void on_load() noexcept {
  static std::atomic<bool> loaded{false};
  if (!is_first(loaded)) return;
  loaded_at = unix_time();
  loaded_in = process_id();
  starter::completes([] {
    const option_values given = options_of_environment();
    if (given.asked.import_nvtx && !given.injected.is_on()) running_engine();
  });
  if (any_engine() == &table) starter::arrange_to_prepare();
}

[[gnu::destructor, gnu::used]] inline void finish() {
  serve([](engine& e, thread_state& me) { e.process.write_final_reports(me); });
}

}  // namespace entry

extern "C" [[gnu::used]] inline const abi::table* busytime_engine_v0_3() { return &entry::table; }

/// Modules of 0.1 and 0.2 call the first note of type 1. Without this one, they would find their
/// own and start a second engine.
extern "C" [[gnu::used]] inline const abi::table* busytime_refusal_v0_3() {
  complain_of_releases(__builtin_return_address(0), 1, BUSYTIME_NOTE_TYPE);
  return nullptr;
}

BUSYTIME_END_DETAIL

// One statement, as later releases must meet the engine's note first.
__asm__(BUSYTIME_NOTE(BUSYTIME_NOTE_TYPE, busytime_engine_v0_3)
            BUSYTIME_NOTE(1, busytime_refusal_v0_3));
