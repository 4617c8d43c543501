// What went wrong, on its way to the report.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "../base/containers/vector.hpp"
#include "../base/mutex.hpp"
#include "../base/strings.hpp"
#include "../base/warnings.hpp"
#include "../records/losses.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread.
class diagnostics {
 public:
  void warn(const std::string& text) {
    const lock held{mutex_};
    warnings_.add(text);
  }

  /// A reset does not remove it.
  void warn_for_good(const std::string& text) {
    const lock held{mutex_};
    warnings_.add(text);
    lasting_.add(text);
  }

  /// For exit handlers, which a signal handler may have called in the middle of busytime.
  void warn_unless_locked(const char* text) {
    if (lock::held_by_thread == 0) warn(text);
  }

  void warn_of_limit(std::atomic<bool>& warned, std::size_t most, const char* what) {
    if (!is_first(warned)) return;
    const lock held{mutex_};
    warnings_.limit_reached(most, what);
  }

  /// Makes reports incomplete until the next reset, and the current intervals.
  void report_loss(const std::string& why) {
    const lock held{mutex_};
    losses_.add(why);
    const auto same = [&](const numbered_loss& each) { return each.why == why; };
    const auto known = std::find_if(latest_.begin(), latest_.end(), same);
    if (known != latest_.end()) latest_.erase(known);
    if (latest_.size() >= limit::warnings) latest_.erase(latest_.begin());
    latest_.push_back({why, ++losses_so_far_});
  }

  /// These two make reports and tickets incomplete for good.
  void out_of_memory() noexcept { out_of_memory_ = true; }
  /// The thread that had the exception may not have named it yet.
  void analysis_stopped() noexcept { stopped_ = true; }
  void internal_error(const char* what) noexcept {
    if (!is_first(failing_)) return;
    std::snprintf(error_.data(), error_.size(), "busytime had an internal error: %s", what);
    failed_ = true;
  }

  void reset() {
    const lock held{mutex_};
    losses_ = {};
    warnings_.reset();
    for (const std::string& text : lasting_.texts()) warnings_.add(text);
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    const lock held{mutex_};
    return warnings_.texts();
  }

  void add_fault(loss_set& lost, const loss_kind& as) const {
    if (out_of_memory_) lost.add(as, "busytime ran out of memory");
    if (failed_) lost.add(as, error_.data());
    if (stopped_ && !out_of_memory_ && !failed_) {
      lost.add(as, "busytime's analysis was stopped by an error");
    }
  }

  /// The fault, and the losses since the last reset.
  void add_losses(loss_set& lost) const {
    add_fault(lost, loss::capture);
    const lock held{mutex_};
    for (const std::string& each : losses_.texts()) lost.add(loss::capture, each);
  }

  /// The same for the losses after number `seen`, which becomes the number of the latest.
  void add_losses_after(std::uint64_t& seen, loss_set& lost) const {
    add_fault(lost, loss::capture);
    const lock held{mutex_};
    for (const numbered_loss& each : latest_) {
      if (each.number > seen) lost.add(loss::capture, each.why);
    }
    seen = losses_so_far_;
  }

  /// Runs `work`, and keeps any exception from the program.
  template <class Work>
  void guarded(Work work) noexcept {
#ifdef __cpp_exceptions
    try {
      work();
    } catch (const std::bad_alloc&) {
      out_of_memory();
    } catch (const std::exception& error) {
      internal_error(error.what());
    }
#else
    work();
#endif
  }

 private:
  struct numbered_loss {
    std::string why;
    std::uint64_t number;
  };

  mutable mutex mutex_{lock_rank::leaf};
  warning_list warnings_, lasting_, losses_;
  vector<numbered_loss> latest_;  ///< of each kind; a reset keeps them
  std::uint64_t losses_so_far_ = 0;
  std::atomic<bool> out_of_memory_{false}, failing_{false}, failed_{false}, stopped_{false};
  std::array<char, 256> error_{};
};

BUSYTIME_END_DETAIL
