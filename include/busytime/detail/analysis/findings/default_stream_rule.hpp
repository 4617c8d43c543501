// The finding about kernels that only the legacy default stream keeps from overlapping.
#pragma once

#include <string>
#include <vector>

#include "../../base/unicode.hpp"
#include "../../formats/values/kernel_name.hpp"
#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The kernel that waited longest stands for all, as one change frees them.
BUSYTIME_COLD void default_stream(std::vector<finding>& all, const yardstick& scale) {
  const run_model* model = scale.run.model;
  if (model == nullptr) return;
  const vector<run_stretch::item>& ops = model->input.ops;
  const run_stretch::item* worst = nullptr;
  for (std::uint32_t i = 0; i < ops.size(); ++i) {
    const run_stretch::item& op = ops[i];
    if (op.via != ordering::default_stream || op.after > i ||
        !model->input.works[op.work].is_kernel ||
        !model->input.works[ops[i - op.after].work].is_kernel) {
      continue;
    }
    if (worst == nullptr || op.start - op.launched > worst->start - worst->launched) worst = &op;
  }
  if (worst == nullptr) return;
  double sum = sum_of_kernels(scale.result);
  for (const copy_row& copy : scale.result.copies) sum += copy.sum.count();
  const double stake =
      gain_in_run(scale.run, {remedy::no_default_stream}, sum, ms(model->time_of({})), 0);
  if (!scale.matters(stake)) return;

  const catalog& known = model->names.known;
  const run_stretch::item& before = *(worst - worst->after);
  const std::string kernel = known.label_of(worst->work);
  finding found;
  state(found, "default_stream", stake,
        {"The legacy default stream ordered ", fitted(short_kernel_name(kernel), 160), " behind ",
         fitted(work_label(known.path_of(before.row), known.label_of(before.work)), 160),
         ", which is on another stream."},
        {scale.run.python ? "If the two are independent, run both on non-blocking streams."
                          : "If the two are independent, use cudaStreamNonBlocking streams, or "
                            "compile with --default-stream per-thread."});
  const scope_row* home = row_at(scale.result, known.path_of(worst->row));
  for (const kernel_row& each : home != nullptr ? home->kernels : scale.result.kernels) {
    if (each.name == kernel) rests_on(found, each.lines, each.sum, 1);
  }
  keep(all, found, home);
}

}  // namespace output
BUSYTIME_END_DETAIL
