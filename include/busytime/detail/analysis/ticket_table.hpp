// The scope calls that the program holds a ticket for, and their measurements.
#pragma once

#include <string>
#include <utility>

#include "../base/containers.hpp"
#include "attribute/look_ahead.hpp"
#include "report/figures_builder.hpp"
#include "totals/doubts.hpp"
#include "usage/usage_tracker.hpp"

BUSYTIME_BEGIN_DETAIL

class ticket_table {
 public:
  ticket_table(catalog& names, scope_call_tree& tree, const launch_table& launches,
               const pipeline& operations, const operation_history& history,
               const owned<usage_tracker>& usage, const run_record& run)
      : names_{names},
        tree_{tree},
        launches_{launches},
        pipeline_{operations},
        history_{history},
        usage_{usage},
        run_{run} {}

  /// `index` is the scope call that was closed.
  void add(const close_note& closed, std::uint32_t index) {
    if (slots_.size() >= limit::tickets) {
      if (!std::exchange(tree_.periods.current().warned_of_tickets, true)) {
        names_.warnings.add(
            "more than " + std::to_string(limit::tickets) +
            " tickets alive: further ones are empty; their calls are still counted");
      }
      return tree_.drop_ticket(index);
    }
    const std::uint32_t slot = tickets_.acquire();
    tickets_[slot] = {index, (closed.flags & close_note::events_recorded) != 0, -1};
    slots_.set(closed.id, slot);
  }

  void drop(std::uint64_t ticket) {
    const std::uint32_t slot = slots_.erase(ticket);
    if (slot == none) return;
    tree_.drop_ticket(tickets_[slot].scope_call);
    tickets_.release(slot);
  }

  void on_elapsed(const elapsed_note& reading) {
    const std::uint32_t slot = slots_.get(reading.call);
    if (slot == none) return;
    tickets_[slot].awaits_events = false;
    if ((reading.flags & elapsed_note::unread) == 0) tickets_[slot].elapsed = reading.length;
  }

  [[nodiscard]] bool knows(std::uint64_t ticket) const { return slots_.get(ticket) != none; }

  [[nodiscard]] bool has_records(std::uint64_t ticket) const {
    const std::uint32_t slot = slots_.get(ticket);
    return slot != none && tree_.calls[tickets_[slot].scope_call].producers == 0;
  }

  [[nodiscard]] bool is_final(std::uint64_t ticket) const {
    const std::uint32_t slot = slots_.get(ticket);
    return slot == none ||
           (tree_.calls[tickets_[slot].scope_call].producers == 0 && !tickets_[slot].awaits_events);
  }

  [[nodiscard]] bool awaits_samples(std::uint64_t ticket, nanoseconds now) const {
    const std::uint32_t slot = usage_ ? slots_.get(ticket) : none;
    return slot != none && usage_->awaits(tickets_[slot].scope_call, now);
  }

  [[nodiscard]] measurement measure(std::uint64_t ticket, nanoseconds now,
                                    const std::string& untraced, loss_set& lost) const {
    measurement result;
    const std::uint32_t slot = slots_.get(ticket);
    if (slot == none) {
      lost.add(loss::no_ticket);
      return result;
    }
    const ticket_state& state = tickets_[slot];
    const scope_call& wanted = tree_.calls[state.scope_call];
    result.host = to_duration(wanted.host(now));
    if (state.elapsed >= 0) result.elapsed = to_duration(state.elapsed);
    // The entries below do not name every one of these.
    if (!is_final(ticket) || wanted.lacks_work() ||
        !tree_.calls.totals(wanted).unrecorded.empty()) {
      lost.add(loss::unworded);
    }
    if (wanted.spans_reset()) lost.add(loss::spans_reset);
    if (wanted.has_events && !result.elapsed) {
      lost.add(state.awaits_events ? loss::events_pending : loss::events_unread);
    }
    if (wanted.unobserved) {
      lost.add(loss::unobserved);
    } else if (!run_.traced) {
      lost.add(loss::call_untraced, untraced);
    } else if (wanted.producers > 0) {
      lost.add(loss::call_pending);
    } else {
      measure_work(result, state.scope_call, lost);
      if (wanted.lost_records) lost.add(loss::call_untraced, untraced);
      if (usage_) usage_->measure(result, state.scope_call, lost.is_complete());
      add_energy_per_item(result);
    }
    return result;
  }

 private:
  struct ticket_state {
    std::uint32_t scope_call;
    bool awaits_events;
    nanoseconds elapsed;  ///< negative if there is none
  };

  void measure_work(measurement& result, std::uint32_t index, loss_set& lost) const {
    const scope_call& wanted = tree_.calls[index];
    look_ahead ahead{pipeline_};
    const call_totals& totals = ahead.finish_call(index);
    if (wanted.lost_records) lost.add(loss::call_lost_records);
    if (wanted.partial) lost.add(loss::call_partial);
    totals.unrecorded.add_to(lost, names_);
    if (totals.all.operations == 0 && (wanted.lacks_work() || !totals.unrecorded.empty())) return;
    if (totals.all.operations == 0 && wanted.in_capture) return lost.add(loss::captured);
    figures_builder{names_, labels_, run_}.fill(result, totals);
    doubts doubted;
    doubted.add(totals, run_);
    // NVML may have told of a neighbour only after the operations were added up.
    for (const coverage_parts::part& device : totals.devices.list(totals.all)) {
      doubted.another_process |=
          history_.sharing.was_shared(device.key, wanted.first_start, wanted.last_end);
    }
    doubted.add_to_call(lost);
    doubted.withhold_unknown(result);
    if (!wanted.lacks_work() && totals.unrecorded.empty()) {
      result.work = work_of({wanted.declared, totals.all.busy});
      if (totals.all.operations > 0) result.latency = to_duration(wanted.latency(totals.all));
    }
    if (wanted.refs == 0 || !may_have_neighbours(launches_, history_.orders, wanted)) return;
    result.shared.reset();
    lost.add(loss::shared_unknown);
  }

  catalog& names_;
  scope_call_tree& tree_;
  const launch_table& launches_;
  const pipeline& pipeline_;
  const operation_history& history_;
  const owned<usage_tracker>& usage_;
  const run_record& run_;
  mutable label_cache labels_{names_};  ///< a series names the same blockers in every call
  index_map slots_;
  pool<ticket_state> tickets_;
};

BUSYTIME_END_DETAIL
