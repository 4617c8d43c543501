// The engine's side of the C table, and the mark by which other modules find it.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "../abi/find_engine.hpp"
#include "../abi/link.hpp"
#include "../abi/table.hpp"
#include "../abi/wire.hpp"
#include "engine.hpp"

BUSYTIME_BEGIN_DETAIL

namespace entry {

enum class phase : std::uint8_t { unstarted, running, off };

inline std::atomic<phase> state{phase::unstarted};
inline std::mutex starting;
inline std::atomic<std::int64_t> starting_process{0};
/// Loading the driver can load busytime-run's library, which asks for a start in its turn.
inline thread_local bool is_starter = false;

/// What can't change once tracing has begun.
inline bool same_tracing(const options& a, const options& b) {
  return a.mode == b.mode && (b.import_nvtx || !a.import_nvtx) && (b.api || !a.api) &&
         (b.unified_memory || !a.unified_memory) && (b.timeline || !a.timeline) &&
         (a.sample == b.sample || a.sample == 1) && (a.cupti == b.cupti || a.cupti.empty()) &&
         (a.record == b.record || a.record.empty());
}

inline status start_with(const options& chosen) {
  if (is_starter) return {};
  const errno_guard keep;
  // A child forked in the middle of another thread's start inherits its lock and half an engine.
  const std::int64_t earlier = starting_process.exchange(process_id());
  if (earlier != 0 && earlier != process_id()) {
    new (&starting) std::mutex;
    if (state == phase::unstarted) state = phase::off;
  }
  const lock held{starting};
  const settings_reader settings{chosen};
  status result;
  for (const std::string& problem : settings.problems) add_reason(result.error, problem);
  if (state != phase::unstarted) {
    const bool running = state == phase::running;
    if (running) engine::instance->change(settings.values);
    if (running ? !same_tracing(settings.values, engine::instance->settings)
                : settings.values.mode != mode::off) {
      add_reason(result.error, "busytime has started already: only report and timeout can change");
    }
    return result;
  }
  if (settings.values.mode == mode::off) {
    state = phase::off;
    return result;
  }
  for (const std::string& problem : settings.problems) {
    if (problem.rfind("BUSYTIME", 0) == 0) complain(problem);
  }
  is_starter = true;
  engine::instance = new engine;
  for (const std::string& problem : settings.problems) engine::instance->out.warn(problem);
  engine::instance->start(settings.values);
  is_starter = false;
  state = phase::running;
  return result;
}

/// A start that runs out of memory leaves busytime off.
template <class Work>
void or_give_up(Work work) noexcept {
#ifdef __cpp_exceptions
  try {
    work();
  } catch (const std::exception&) {
    phase expected = phase::unstarted;
    state.compare_exchange_strong(expected, phase::off);
  }
#else
  work();
#endif
}

inline bool active() noexcept {
  if (state == phase::unstarted) or_give_up([] { start_with({}); });
  return state != phase::off;
}

/// Calls `work(engine, thread)` if there are both.
template <class Work>
void serve(Work work) noexcept {
  if (state.load(std::memory_order_acquire) != phase::running) return;
  engine& running = *engine::instance;
  if (thread_state* me = running.threads.current()) guarded(running, [&] { work(running, *me); });
}

inline std::string_view view(abi::text text) { return {text.data, text.length}; }

inline abi::handle open(abi::text name, cu::stream stream, const char* file, int line) noexcept {
  abi::handle opened{};
  serve([&](engine& e, thread_state& me) {
    opened = e.scopes.open(me, view(name), stream, file, line);
  });
  return opened;
}

inline void close(abi::handle scope, bool keep_ticket) noexcept {
  serve([&](engine& e, thread_state& me) {
    e.scopes.close(me, scope, keep_ticket);
    if (keep_ticket) e.ticket_made(me, scope.call);
  });
}

inline void push(abi::text name, cu::stream stream, const char* file, int line) noexcept {
  serve([&](engine& e, thread_state& me) {
    e.scopes.push(me, nullptr, view(name), stream, file, line);
  });
}

inline bool pop() noexcept {
  bool popped = false;
  serve([&](engine& e, thread_state& me) { popped = e.scopes.pop(me, nullptr); });
  return popped;
}

inline abi::position current() noexcept {
  abi::position where{};
  serve([&](engine& e, thread_state& me) { where = e.scopes.current(me); });
  return where;
}

inline abi::handle adopt(abi::position where) noexcept {
  abi::handle adoption{};
  serve([&](engine& e, thread_state& me) { adoption = e.scopes.adopt(me, where); });
  return adoption;
}

inline void name_stream(cu::stream stream, abi::text name) noexcept {
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    const std::string text{view(name).substr(0, limit::name_length)};
    if (text.empty()) return e.out.warn("name_stream was given a null or empty name");
    e.scopes.nvtx.name_stream(stream, text.c_str());
    if (e.cupti.is_attached()) e.cupti.calls.streams.name(me, stream, text, e.out);
  });
}

inline bool read_ticket(abi::handle ticket, double timeout_ms, abi::receiver to) noexcept {
  bool done = true;
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    measurement result;
    done = e.results.read_ticket(me, ticket, timeout_ms, result);
    send(std::move(result), to);
  });
  return done;
}

inline void drop_ticket(abi::handle ticket) noexcept {
  serve([&](engine& /*e*/, thread_state& me) {
    if (me.unsealed_ticket == ticket.call) me.unsealed_ticket = 0;
    me.write(note_kind::ticket_dropped, stamp(), ticket.call);
  });
}

inline void start(abi::text bytes, abi::receiver to) noexcept {
  or_give_up([&] {
    options chosen;
    wire{bytes}(chosen);
    send(start_with(chosen), to);
  });
}

inline void read_report(double timeout_ms, abi::receiver to) noexcept {
  serve([&](engine& e, thread_state& me) {
    const errno_guard keep;
    send(e.results.read_report(me, timeout_ms), to);
  });
}

inline void reset() noexcept {
  serve([](engine& e, thread_state& me) { e.reset(me); });
}

inline void set_paused(bool paused) noexcept {
  const errno_guard keep;
  serve([&](engine& e, thread_state& me) { e.thread.set_paused(me, paused); });
}

inline long long evictions() noexcept {
  if (state != phase::running || !engine::instance->cupti.counts_paging) return -1;
  return static_cast<long long>(engine::instance->cupti.records.evictions.load());
}

inline int inject_nvtx(void* get_export_table) noexcept {
  return state == phase::running ? nvtx_importer::inject(get_export_table) : 0;
}

inline constexpr abi::table table{
    sizeof(abi::table), active,      open,        close, push,        pop,   current,    adopt,
    name_stream,        read_ticket, drop_ticket, start, read_report, reset, set_paused, evictions,
    inject_nvtx};

/// NVTX reads its environment at each module's first call, so an import can't wait for a scope.
inline bool start_for_import() noexcept {
  const char* asked = secure_getenv("BUSYTIME_NVTX");
  if (asked == nullptr || secure_getenv("BUSYTIME_RUN_LIBRARY") != nullptr) return false;
  const std::string_view value = asked;
  return !value.empty() && value != "0" && value != "off" && running_engine() != nullptr;
}
inline const bool started_for_import = start_for_import();

[[gnu::destructor, gnu::used]] inline void finish() {
  serve([](engine& e, thread_state& /*me*/) { e.process.write_final_reports(); });
}

}  // namespace entry

extern "C" [[gnu::used]] inline const abi::table* busytime_engine_v0_2() { return &entry::table; }

BUSYTIME_END_DETAIL

BUSYTIME_PUBLISH_ENGINE(busytime_engine_v0_2);
