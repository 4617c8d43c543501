#pragma once

#include "detail/abi/table.hpp"

BUSYTIME_BEGIN

struct measurement;

/// A claim on the figures of one call. Any thread may read it, any number of times. Reading needs
/// <busytime/results.hpp>. An empty ticket reads at once as an incomplete measurement.
class ticket {
 public:
  ticket() noexcept = default;
  ticket(const abi::table* engine, abi::handle call) noexcept : engine_{engine}, call_{call} {}
  ticket(ticket&& other) noexcept : engine_{other.engine_}, call_{other.call_} {
    other.engine_ = nullptr;
  }
  ticket& operator=(ticket&& other) noexcept {
    if (this != &other) {
      const ticket replaced{engine_, call_};
      engine_ = other.engine_;
      call_ = other.call_;
      other.engine_ = nullptr;
    }
    return *this;
  }
  ticket(const ticket&) = delete;
  ticket& operator=(const ticket&) = delete;
  ~ticket() {
    if (engine_ != nullptr) engine_->drop_ticket(call_);
  }

  /// A std::optional<measurement>, empty while the call's work is unfinished. Never waits for it.
  template <class Measurement = measurement>
  [[nodiscard]] auto try_get() const;

  /// The same, waiting for at most `timeout`, a std::chrono duration.
  template <class Duration, class Measurement = measurement>
  [[nodiscard]] auto get_for(Duration timeout) const;

  /// Waits for the call's work, without a device-wide synchronise. After `options::timeout` it
  /// gives up, with `complete == false` and what is known.
  template <class Measurement = measurement>
  [[nodiscard]] auto get() const;

  /// What the three are made of. Returns whether `result` is final. `abi::default_timeout` waits
  /// as `get` does.
  template <class Measurement>
  bool read(double timeout_ms, Measurement& result) const;

 private:
  const abi::table* engine_ = nullptr;
  abi::handle call_{};
};

BUSYTIME_END
