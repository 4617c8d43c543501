// What the functions of the C table begin with.
#pragma once

#include <atomic>

#include "start/starter.hpp"

BUSYTIME_BEGIN_DETAIL

namespace entry {

inline bool is_running() { return starter::state.get() == phase::running; }

inline void ensure_started() noexcept {
  if (starter::state.get() <= phase::claimed) starter::start({});
}

/// Calls `work(engine, thread)` if there are both.
template <class Work>
void serve(Work work) noexcept {
  if (!is_running()) {
    // A module asks `active` only once, and may have been told of a start that then did not happen.
    if (starter::missed_scopes) ensure_started();
    if (!is_running()) return;
  }
  engine& running = *engine::instance;
  thread_state* me = running.watched.threads.current();
  if (me == nullptr) return;
  me->log.guarded([&] {
    running.watched.check_start(*me);
    work(running, *me);
  });
}

}  // namespace entry

BUSYTIME_END_DETAIL
