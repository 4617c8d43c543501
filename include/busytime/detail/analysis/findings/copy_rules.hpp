// The findings about copies between host and device: pageable ones, and those that no kernel
// overlaps.
#pragma once

#include <algorithm>
#include <vector>

#include "framework_words.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class copy_rule {
 public:
  copy_rule(const yardstick& scale, bool pageable) : scale_{scale}, pageable_{pageable} {}

  BUSYTIME_COLD void apply(std::vector<finding>& all) const {
    double in_scopes = 0, in_rows = 0;
    for (const scope_row& row : scale_.result.scopes) {
      if (row.path.size() != 1) continue;
      (row.calls > 0 && row.domain.empty() ? in_scopes : in_rows) += time_in(row);
    }
    // The rows of libraries' ranges hold the warm-up too, which the program's table leaves out.
    const double outside =
        scale_.result.copies.empty() ? in_rows : std::max(time_in(scale_.result) - in_scopes, 0.0);
    const double time = in_scopes + outside * recurring_share();
    // A pageable copy holds the host up for longer than the device.
    if (!scale_.matters(time * (pageable_ ? 10 : 1), 0.1)) return;
    const double stake =
        gain_in_run(scale_.run, {applied()}, time, time_in_stretch(), std::min(time, time_alone()));
    if (!scale_.matters(stake, 0.1) || (!pageable_ && !has_kernels(stake))) return;

    const scope_row* home = nullptr;
    for (const scope_row& row : scale_.result.scopes) {
      if (time_in(row) >= 0.6 * (row.calls > 0 ? time : in_scopes + outside)) home = &row;
    }
    const copy_row* worst = nullptr;
    for (const copy_row& copy : home != nullptr ? home->copies : scale_.result.copies) {
      if (worst == nullptr && counts(copy)) worst = &copy;
    }
    if (worst == nullptr) return;
    finding found;
    state(found, pageable_ ? "blocking_copy" : "serial_copy", stake,
          {count(worst->calls), " ", worst->kind, worst->calls == 1 ? " copy" : " copies", " of ",
           worst->memory, " memory moved ", bytes_text(worst->bytes), " in ", time_text(worst->sum),
           " (", rate_text(worst->bytes_per_second), ")",
           worst->host >= worst->sum / 2 ? " and held the host for " + time_text(worst->host) : "",
           pageable_ ? "." : ", while the kernels waited."},
          {pageable_
               ? words_for(scale_.result, scale_.run).pinning
               : "Copy asynchronously on a stream of its own, so that kernels overlap the copies: ",
           pageable_               ? ""
           : worst->kind == "HtoD" ? "upload the next step's data while this one computes."
                                   : "download this step's result while the next one computes."});
    rests_on(found, worst->lines, worst->sum, 1);
    keep(all, found, home);
  }

 private:
  [[nodiscard]] remedies applied() const { return pageable_ ? remedy::pinned : remedy::overlapped; }

  [[nodiscard]] bool counts(const copy_row& copy) const {
    constexpr std::uint64_t fewest_to_overlap = 4;
    if (copy.kind != "HtoD" && copy.kind != "DtoH") return false;
    if (pageable_) return copy.memory == "pageable" && copy.bytes >= work_traits::least_pageable;
    return copy.memory == "pinned" && copy.calls >= fewest_to_overlap;
  }

  [[nodiscard]] BUSYTIME_COLD double time_in(const summaries& row) const {
    double sum = 0;
    for (const copy_row& copy : row.copies) sum += counts(copy) ? copy.sum.count() : 0;
    return sum;
  }

  [[nodiscard]] BUSYTIME_COLD double time_in_stretch() const {
    if (scale_.run.model == nullptr) return 0;
    const model_input& input = scale_.run.model->input;
    nanoseconds sum = 0;
    for (const run_stretch::item& op : input.ops) {
      const work_traits& work = input.works[op.work];
      if ((work.uploads || work.downloads) && work.pageable == pageable_) sum += op.end - op.start;
    }
    return ms(sum);
  }

  /// Outside scopes only what recurs counts, which leaves out a program's first uploads.
  [[nodiscard]] BUSYTIME_COLD double recurring_share() const {
    nanoseconds recurring = 0, all = 0;
    for (const account_detail& account : scale_.run.accounts) {
      recurring += account.copies_alone.recurring(account.busy);
      for (const nanoseconds part : account.copies_alone.until(account.busy)) all += part;
    }
    return all > 0 ? ms(recurring) / ms(all) : 1;
  }

  [[nodiscard]] BUSYTIME_COLD double time_alone() const {
    double sum = 0;
    for (const device_row& device : scale_.result.devices) {
      if (device.account) sum += device.account->copies.count();
    }
    return scale_.run.accounts.empty() && pageable_ ? scale_.busy : sum;
  }

  /// A program that only copies is measuring them.
  [[nodiscard]] BUSYTIME_COLD bool has_kernels(double stake) const {
    return sum_of_kernels(scale_.result) >= stake / 100;
  }

  const yardstick& scale_;
  bool pageable_;
};

}  // namespace output
BUSYTIME_END_DETAIL
