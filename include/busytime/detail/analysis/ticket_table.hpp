// The scope calls that the program holds a ticket for, and their measurements.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "attribute/pipeline.hpp"
#include "correlate/correlator.hpp"
#include "correlate/scope_call_tree.hpp"
#include "totals/doubts.hpp"
#include "totals/figures_builder.hpp"
#include "totals/period_totals.hpp"
#include "usage/usage_tracker.hpp"

BUSYTIME_BEGIN_DETAIL

class ticket_table {
 public:
  ticket_table(catalog& names, scope_call_tree& tree, period_totals& current,
               const correlator& launched, const pipeline& operations, const time_sharing& sharing,
               const std::unique_ptr<usage_tracker>& usage, const run_record& run)
      : names_{names},
        tree_{tree},
        period_{current},
        correlator_{launched},
        pipeline_{operations},
        sharing_{sharing},
        usage_{usage},
        run_{run} {}

  /// `index` is the scope call that was closed.
  void add(const close_note& closed, std::uint32_t index) {
    if (slots_.size() >= limit::tickets) {
      if (!std::exchange(period_.warned_of_tickets, true)) {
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

  [[nodiscard]] bool is_final(std::uint64_t ticket) const {
    const std::uint32_t slot = slots_.get(ticket);
    return slot == none ||
           (tree_.calls[tickets_[slot].scope_call].sources == 0 && !tickets_[slot].awaits_events);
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
    if (!is_final(ticket) || wanted.lacks_work() ||
        !tree_.calls.totals(state.scope_call).unrecorded.empty()) {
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
    } else if (wanted.sources > 0) {
      lost.add(loss::call_pending);
    } else {
      measure_work(result, state.scope_call, lost);
      if (wanted.lost_records) lost.add(loss::call_untraced, untraced);
      if (usage_) usage_->measure(result, state.scope_call, lost.is_complete());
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
    const call_totals totals = pipeline_.look_ahead(index);
    if (wanted.lost_records) lost.add(loss::call_lost_records);
    if (wanted.partial) lost.add(loss::call_partial);
    totals.unrecorded.add_to(lost, names_);
    if (totals.all.operations == 0 && (wanted.lacks_work() || !totals.unrecorded.empty())) return;
    if (totals.all.operations == 0 && wanted.in_capture) return lost.add(loss::captured);
    label_cache labels{names_};
    figures_builder{names_, labels, run_}.fill(result, totals);
    doubts doubted;
    doubted.add(totals, run_);
    // NVML may have told of a neighbour only after the operations were added up.
    for (const coverage_parts::part& device : totals.devices.list(totals.all)) {
      doubted.another_process |=
          sharing_.was_shared(device.key, wanted.first_start, wanted.last_end);
    }
    doubted.add_to_call(lost);
    if (!wanted.lacks_work() && totals.unrecorded.empty())
      result.work = work_of({wanted.declared, totals.all.busy});
    if (wanted.refs == 0 || !correlator_.may_have_neighbours(wanted)) return;
    result.shared.reset();
    lost.add(loss::shared_unknown);
  }

  catalog& names_;
  scope_call_tree& tree_;
  period_totals& period_;
  const correlator& correlator_;
  const pipeline& pipeline_;
  const time_sharing& sharing_;
  const std::unique_ptr<usage_tracker>& usage_;
  const run_record& run_;
  index_map slots_;
  pool<ticket_state> tickets_;
};

BUSYTIME_END_DETAIL
