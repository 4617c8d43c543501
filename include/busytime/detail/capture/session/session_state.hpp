// How far tracing has come, and whether it is paused. Any thread may read this, and only the
// session changes it.
#pragma once

#include <atomic>
#include <cstdint>

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

enum class trace_stage : std::uint8_t {
  absent,       ///< CUPTI is not to be used, or can't be had
  deferred,     ///< waiting for cuInit, so that the process can fork workers that are each traced
  subscribing,  ///< inside cuInit
  subscribed,   ///< waiting for the program to have initialised CUDA
  tracing,
  refused,  ///< tracing could not be switched on
  ended,    ///< by a fatal error, the release guard, a fork or the exit
};

/// A pause gets cheaper from stage to stage, and can end at any of them.
enum class pause_stage : std::uint8_t {
  no_pause,
  settling,  ///< launches are still noted, as earlier ones wait for their records
  at_rest,
  records_disabled,
  detached,  ///< CUPTI is gone, and any call of it would bring its cost back
};

class session_state {
 public:
  [[nodiscard]] trace_stage stage() const { return stage_; }
  [[nodiscard]] bool is_tracing() const { return stage_ == trace_stage::tracing; }

  [[nodiscard]] bool is_attached() const {
    const trace_stage at = stage_;
    return at == trace_stage::subscribed || at == trace_stage::tracing;
  }

  /// Whether there are records, have been, or will be once CUDA is used.
  [[nodiscard]] bool expects_records() const {
    const trace_stage at = stage_;
    return at != trace_stage::absent && at != trace_stage::refused;
  }

  [[nodiscard]] bool is_paused() const { return pause() != pause_stage::no_pause; }
  [[nodiscard]] bool notes_launches() const { return pause() <= pause_stage::settling; }

  /// Whether CUPTI has buffers of ours to fill.
  [[nodiscard]] bool has_records() const { return is_tracing() && pause_ != pause_stage::detached; }

  /// Whether the session wants to hear of each scope before it opens.
  [[nodiscard]] bool awaits_scope() const { return awaits_scope_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool has_cupti() const { return is_attached() && pause_ != pause_stage::detached; }

 private:
  friend class session;
  friend class session_steps;

  [[nodiscard]] pause_stage pause() const { return pause_.load(std::memory_order_relaxed); }

  std::atomic<trace_stage> stage_{trace_stage::absent};
  std::atomic<bool> awaits_scope_{false};
  std::atomic<pause_stage> pause_{pause_stage::no_pause};
};

BUSYTIME_END_DETAIL
