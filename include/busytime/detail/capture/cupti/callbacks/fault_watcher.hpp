// Notes the error that ends a context, such as a kernel's trap or illegal address.
#pragma once

#include <atomic>

#include "../../definitions.hpp"
#include "../activity/activity_reader.hpp"

BUSYTIME_BEGIN_DETAIL

class fault_watcher {
 public:
  fault_watcher(const driver_api& driver, definitions& defined, activity_reader& activity)
      : driver_{driver}, defined_{defined}, activity_{activity} {}

  /// A CUDA call has given `error`.
  void on_error(thread_state& me, cu::result error) {
    if (!cu::is_sticky(error) || !is_first(faulted_)) return;
    me.write(stamp(), fault_note{text_of(me, error)});
    activity_.has_dead_work = true;
  }

  /// For a thread that waits for records, whose program may make no call that could fail. This
  /// question changes nothing, and gives the error of a context that has ended.
  void look(thread_state& me) {
    const gate::pass allowed{activity_.users}, present{activity_.not_restarting};
    if (!allowed || !present || !activity_.has_records() || faulted_) return;
    const own_calls ours{me};
    int status = 0;
    on_error(me, driver_.get_capture_status(nullptr, &status));
  }

  /// The next context may have a fault of its own.
  void forget() { faulted_ = false; }

  [[nodiscard]] std::uint32_t text_of(thread_state& me, cu::result error) const {
    const own_calls ours{me};
    return defined_.text(driver_.name_of(error));
  }

 private:
  const driver_api& driver_;
  definitions& defined_;
  activity_reader& activity_;
  std::atomic<bool> faulted_{false};
};

BUSYTIME_END_DETAIL
