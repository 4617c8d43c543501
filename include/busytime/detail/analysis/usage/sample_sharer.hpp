// Matches samples to the operations and gaps that they cover. Either may come first, so each waits
// for the other. A copy can run ahead, as an accumulator's can.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/operation.hpp"
#include "device_timeline.hpp"
#include "launching_threads.hpp"
#include "paging_channel.hpp"
#include "share_adder.hpp"
#include "sharing_inputs.hpp"
#include "verdicts.hpp"

BUSYTIME_BEGIN_DETAIL

class sample_sharer final : public operation_sink {
 public:
  /// The energy of a longer gap is outside every scope, so that it need not wait for the gap's end.
  static constexpr nanoseconds longest_gap = 5 * second;

  explicit sample_sharer(const sharing_inputs& inputs) : in_{inputs} {}

  void on_sample(const sample_record& record) {
    channel_of(sampler_of(record.what), record.subject).samples.add(record);
  }

  void on_operation(const operation& op) override {
    if (in_.run.counters) add_for_counters(op, channel_of(sampler::counters, op.device));
    if (in_.run.energy) add_for_energy(op, channel_of(sampler::energy, op.device));
    if (in_.run.paging) paging.on_operation(op);
    if (in_.run.host) launching_.on_operation(op);
  }

  void on_host_gap(const operation& op, std::uint32_t call, nanoseconds from,
                   nanoseconds to) override {
    if (!in_.run.host || to <= from) return;
    if (call == none && !gaps_.empty()) {
      host_gap& last = gaps_.back();
      if (last.call == none && last.to == from && last.launched == op.launched) {
        last.to = to;
        return;
      }
    }
    gaps_.push({from, to, op.launched, links.acquire(call, in_.calls), op.thread});
  }

  /// Shares out the samples that end by `known`; every operation that starts before it has come.
  void advance(nanoseconds known, nanoseconds now, period_span periods) {
    for (channel& each : channels_) {
      nanoseconds until = known;
      nanoseconds delivered =
          std::max(in_.of(each.kind).delivered(each.device), now - sharing_inputs::patience);
      if (each.last_call != none && known <= each.last_end + longest_gap &&
          links.may_go_on(each.last_call, in_.calls)) {
        until = std::min(until, each.last_end);
      }
      if (each.ran.size() > limit::operations_for_samples) {
        const nanoseconds forced = each.ran[each.ran.size() - limit::operations_for_samples].start;
        until = std::max(until, std::min(each.samples.last_end(), each.last_end));
        until = std::max(until, forced);
        delivered = std::max(delivered, forced);
      }
      share(each, until, delivered, periods);
    }
    paging.share(known, in_.names, in_.calls, periods);
    while (!gaps_.empty() && (gaps_.size() > limit::operations_for_samples ||
                              in_.has_host_samples(gaps_.front().thread, gaps_.front().to, now))) {
      split_first_gap(periods);
    }
    launching_.advance(in_, now, periods);
  }

  /// Shares out everything. With `unfinished` work, the samples after the last operation are left
  /// out, as they would pass for idle time.
  void finish(bool unfinished, period_span periods) {
    for (channel& each : channels_) {
      if (unfinished) each.samples.drop_from(each.last_end);
      share(each, std::max(each.last_end, each.samples.last_end()), never, periods);
    }
    paging.share(never, in_.names, in_.calls, periods);
    while (!gaps_.empty()) split_first_gap(periods);
    launching_.finish(in_.threads, periods);
  }

  /// The length of the sampler's latest samples; 0 before the first.
  [[nodiscard]] nanoseconds sample_length(sampler kind) const {
    nanoseconds longest = 0;
    for (const channel& each : channels_) {
      if (each.kind == kind) longest = std::max(longest, each.samples.sample_length());
    }
    return longest;
  }

  /// Whether more of the sampler's samples from before `time` may come.
  [[nodiscard]] bool awaits(sampler kind, nanoseconds time, nanoseconds now) const {
    return now - sharing_inputs::patience < time &&
           std::any_of(channels_.begin(), channels_.end(), [&](const channel& each) {
             return each.kind == kind && each.samples.last_end() < time &&
                    in_.of(kind).delivered(each.device) < time;
           });
  }

  call_links<call_shares> links;
  paging_channel paging;

 private:
  /// One sampler on one device.
  struct channel {
    sampler kind;
    std::uint32_t device;
    sample_splitter splitter{kind};
    waiting_samples samples{};
    device_timeline ran{};
    nanoseconds last_end = -never;
    std::uint32_t last_call = none, pause_changes = 0;  ///< of the operation that ends last
    nanoseconds last_launched = 0;
  };
  struct host_gap {
    nanoseconds from, to, launched;
    std::uint32_t call;
    std::uint16_t thread;
  };

  channel& channel_of(sampler kind, std::uint32_t device) {
    for (channel& each : channels_) {
      if (each.kind == kind && each.device == device) return each;
    }
    return channels_.emplace_back(channel{kind, device});
  }

  activity activity_of(const operation& op) {
    const std::uint32_t label = op.kind == work_kind::kernel ? op.label : none;
    const std::uint32_t call = links.acquire(op.scope_call, in_.calls);
    return {op.start, op.end, op.launched, op.work, label, op.row, call};
  }

  /// A copy engine's bytes are known, and it uses no SM. So kernels beside it still count as alone.
  void add_for_counters(const operation& op, channel& into) {
    activity added = activity_of(op);
    if (!op.needs_multiprocessors) {
      const std::string& direction = in_.names.texts[in_.names.works[op.work].name];
      const float sign = direction == "HtoD" ? 1.0F : direction == "HtoH" ? 0.0F : -1.0F;
      added.dram_rate = sign * static_cast<float>(op.size) /
                        static_cast<float>(std::max<nanoseconds>(op.end - op.start, 1));
      added.takes_part = false;
    }
    into.ran.add(added);
    into.last_end = std::max(into.last_end, op.end);
  }

  /// An idle device draws power too. A gap belongs to the innermost call on both of its sides.
  void add_for_energy(const operation& op, channel& into) {
    const activity added = activity_of(op);
    const std::uint32_t owner = links.common(into.last_call, added.call);
    if (owner != none && op.start > into.last_end && op.start <= into.last_end + longest_gap &&
        op.pause_changes == into.pause_changes) {
      into.ran.add({into.last_end, op.start, std::min(op.launched, into.last_launched),
                    sample_part::idle, none, links[owner].row, links.share(owner)});
    }
    into.ran.add(added);
    if (op.end <= into.last_end) return;
    links.release(std::exchange(into.last_call, links.share(added.call)));
    into.last_end = op.end;
    into.last_launched = op.launched;
    into.pause_changes = op.pause_changes;
  }

  void share(channel& from, nanoseconds until, nanoseconds delivered, period_span periods) {
    for (device_sample sample; from.samples.next(until, delivered, sample);) {
      const double covered = from.ran.find_parts(sample, parts_);
      split_sample split{from.kind, from.device, sample, parts_, covered};
      if (sample.slots != 0 && (covered > 0 || from.kind == sampler::energy)) {
        add_uncovered_part(split);
        const bool one_kernel = from.splitter.split(sample, parts_);
        if (from.kind == sampler::counters) {
          split.verdict = judge_sample(sample, split.time, one_kernel);
        }
      }
      for (period_totals& each : periods) {
        adder_.add_to_rows(split, each.since, in_.names, each.usage);
      }
      adder_.add_to_calls(split, links, in_.calls);
      from.ran.forget(sample.end, [this](std::uint32_t call) { links.release(call); });
    }
  }

  /// Counters stand still on an idle device. If the SMs were active for longer than the recorded
  /// operations ran, the rest of the sample held another process's work, or unobserved work.
  void add_uncovered_part(split_sample& split) {
    const device_sample& sample = split.sample;
    const double rest = sample.length() - split.time;
    const bool is_energy = split.kind == sampler::energy;
    if (rest <= 0 || (!is_energy && sample[counter::sm_active] / 1e6 - split.time <=
                                        (1 - alone_share) * sample.length())) {
      return;
    }
    const std::uint32_t work = is_energy ? sample_part::idle : sample_part::unseen;
    parts_.push_back({work, none, catalog::root, none, sample.end, rest});
    split.time = sample.length();
  }

  void split_first_gap(period_span periods) {
    const host_gap gap = gaps_.front();
    gaps_.pop_front();
    in_.threads.split(gap.thread, gap.from, gap.to, gap_totals_);
    const std::uint32_t row = gap.call != none ? links[gap.call].row : catalog::root;
    for (period_totals& each : periods) {
      if (gap.launched >= each.since) each.usage.host_gaps[row].add(gap_totals_);
    }
    if (gap.call == none) return;
    if (gap.launched >= links[gap.call].since && links.may_be_read(gap.call, in_.calls)) {
      links.edit_totals(gap.call).host_gaps.add(gap_totals_);
    }
    links.release(gap.call);
  }

  const sharing_inputs& in_;
  vector<channel> channels_;
  ring<host_gap> gaps_;
  launching_threads launching_;
  share_adder adder_;
  vector<sample_part> parts_;
  host_totals gap_totals_;
};

BUSYTIME_END_DETAIL
