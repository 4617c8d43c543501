// The findings about kernels that keep a device busy, but use it badly. The records tell that a
// kernel has the problem. How much faster it could be is a rule of thumb for each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "../../base/unicode.hpp"
#include "../../formats/values/kernel_name.hpp"
#include "../../records/collectives.hpp"
#include "framework_words.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline double volume_of(const std::array<std::uint32_t, 3>& size) {
  return static_cast<double>(size[0]) * size[1] * size[2];
}

/// The innermost row that holds most of the time of `kernel`, or of one configuration.
BUSYTIME_COLD const scope_row* home_of(const report& result, const kernel_row& kernel,
                                       const launch_row* launch) {
  const scope_row* home = nullptr;
  for (const scope_row& row : result.scopes) {
    for (const kernel_row& own : row.kernels) {
      if (own.name != kernel.name) continue;
      duration time = own.launches.empty() ? own.sum : duration{};
      for (const launch_row& each : own.launches) {
        if (launch == nullptr || volume_of(each.grid) <= volume_of(launch->grid)) time += each.sum;
      }
      if (time > (launch != nullptr ? launch->sum : kernel.sum) / 2) home = &row;
    }
  }
  return home;
}

/// Names the kernel in `found`, with the command that has Nsight Compute examine one launch of it.
BUSYTIME_COLD void name_kernel(finding& found, const kernel_row& kernel, const run_facts& run) {
  found.kernel = kernel.name;
  rests_on(found, kernel.lines, kernel.sum, 1);
  // A name with brackets is told from its overloads and instances only when it is mangled.
  std::string name = kernel.name;
  if (run.model != nullptr) {
    const catalog& known = run.model->names.known;
    for (const std::uint32_t work : run.model->names.works_of(kernel))
      name = known.texts[known.works[work].name];
  }
  if (name.empty() || !std::all_of(name.begin(), name.end(), in_identifier)) return;
  found.command =
      concat({"ncu --set full -c 1 --kernel-name-base mangled -k ", name, " YOUR_PROGRAM"});
}

class kernel_rules {
 public:
  kernel_rules(std::vector<finding>& all, const yardstick& scale) : all_{all}, scale_{scale} {}

  BUSYTIME_COLD void apply() {
    for (const kernel_row& kernel : result_.kernels) {
      // A collective spins while it waits, and leaves the SMs to others on purpose.
      if (!scale_.matters(kernel.sum.count(), share) || !collective_in(kernel.name).empty())
        continue;
      for (const launch_row& launch : kernel.launches) {
        for (const device_row& device : result_.devices) {
          if (device.id == launch.device) idle_multiprocessors(kernel, launch, device);
        }
      }
      partial_warps(kernel);
      local_memory(kernel);
    }
    fp32_products();
    layout_conversion();
  }

 private:
  static constexpr double share = 0.1;
  /// No kernel takes less than this, however well it is written.
  static constexpr nanoseconds shortest_kernel = 3000;

  /// Launches that one remedy would make faster.
  struct suspects {
    model_change faster{0, 1, shortest_kernel};
    const kernel_row* longest = nullptr;
    const launch_row* launch = nullptr;  ///< the longest, if it is not all of that kernel's
    double time = 0;
    std::uint64_t calls = 0;
  };

  BUSYTIME_COLD void add(suspects& to, const kernel_row& kernel, const launch_row* only) const {
    if (to.longest == nullptr) to.launch = only;
    if (to.longest == nullptr) to.longest = &kernel;
    to.time += only != nullptr ? only->sum.count() : kernel.sum.count();
    to.calls += only != nullptr ? only->calls : kernel.calls;
    if (const run_model* model = scale_.run.model)
      model->names.select(model->names.works_of(kernel, only), to.faster.works);
  }

  BUSYTIME_COLD void judge(suspects& these, double factor, const char* kind, double least,
                           pieces evidence, pieces remedy) {
    these.faster.factor = factor;
    if (!scale_.matters(these.time * (1 - factor), least)) return;
    const double stake = gain_of_faster(scale_.run, these.faster, these.time, these.calls);
    if (!scale_.matters(stake, least)) return;
    finding found;
    state(found, kind, stake, evidence, remedy);
    name_kernel(found, *these.longest, scale_.run);
    const bool stands_for_most = these.longest->sum.count() > these.time / 2;
    keep(all_, found, stands_for_most ? home_of(result_, *these.longest, these.launch) : nullptr);
  }

  static std::string name_of(const kernel_row& kernel) {
    return fitted(short_kernel_name(kernel.name), 160);
  }

  static std::uint64_t threads_of(const launch_row& launch) {
    return std::uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  }

  BUSYTIME_COLD void idle_multiprocessors(const kernel_row& kernel, const launch_row& launch,
                                          const device_row& device) {
    const double blocks = volume_of(launch.grid), time = launch.sum.count();
    const std::uint32_t available = launch.multiprocessors.value_or(device.multiprocessors);
    if (blocks < 1 || 4 * blocks > available || !scale_.matters(time, share)) return;
    // The SMs are not idle if other kernels, or more launches of this one, ran beside it.
    const scope_row* home = home_of(result_, kernel, &launch);
    double overlap = sum_of_kernels(result_);
    for (const device_row& other : result_.devices) overlap -= ms(other.busy);
    if (overlap > time / 2 || (home != nullptr && ms(home->shared) > time / 2)) return;

    suspects these;
    add(these, kernel, &launch);
    const auto used = static_cast<std::uint64_t>(blocks);
    judge(these, blocks / available, "idle_multiprocessors", share,
          {name_of(kernel), " uses ", count(used, "SM"), " of ", count(available), ": it runs ",
           count(used, "block"), " of ", count(threads_of(launch), "thread"), " for ",
           ms_text(time / static_cast<double>(launch.calls)), " per launch."},
          {"Spread the work over more blocks or a larger batch, or run other streams' work beside "
           "it."});
  }

  /// Blocks that are too few to fill the SMs lose nothing by being small.
  BUSYTIME_COLD void partial_warps(const kernel_row& kernel) {
    constexpr std::uint64_t warp = 32;
    suspects these;
    for (const launch_row& launch : kernel.launches) {
      if (2 * threads_of(launch) <= warp && launch.waves >= 0.5) add(these, kernel, &launch);
    }
    if (these.launch == nullptr) return;
    const std::uint64_t threads = threads_of(*these.launch);
    judge(these, static_cast<double>(threads) / warp, "partial_warps", share,
          {name_of(kernel), " ran for ", ms_text(these.time), " in blocks of ",
           count(threads, "thread"), ", which leave ", count(warp - threads),
           " of a warp's 32 lanes empty."},
          {"Give each block a multiple of 32 threads, such as 128 or 256."});
  }

  /// The kernels of libraries keep a stack for their rare paths, and are not the user's to change.
  BUSYTIME_COLD void local_memory(const kernel_row& kernel) {
    constexpr std::uint32_t heavy = 512;
    if (scale_.run.model == nullptr ||
        contains_any(kernel.name, {"at::", "cub::", "cudnn", "cublas", "cutlass", "xmma", "nvjet"}))
      return;
    const model_names& names = scale_.run.model->names;
    std::uint32_t bytes = 0;
    for (const std::uint32_t work : names.works_of(kernel))
      bytes = std::max(bytes, names.known.works[work].local_bytes);
    if (bytes < heavy) return;
    suspects these;
    add(these, kernel, nullptr);
    judge(these, 0.25, "local_memory", share,
          {name_of(kernel), " ran for ", time_text(kernel.sum), " with ", bytes_text(bytes),
           " of local memory per thread, which lies in DRAM and not in registers."},
          {"Make its arrays smaller, index them only by constants, or move them to shared memory. "
           "nvcc -Xptxas -v shows the stack frame and the spills."});
  }

  /// cuBLAS and cuDNN name a kernel after its architecture and its arithmetic.
  static bool multiplies_in_fp32(std::string_view name) {
    return contains_any(name, {"sgemm", "scudnn", "f32f32_f32f32"}) &&
           contains_any(name, {"ampere_", "sm8", "sm9", "sm10", "sm12", "cutlass_80"}) &&
           !contains_any(name, {"tf32", "tensor", "gemv"});
  }

  BUSYTIME_COLD void fp32_products() {
    suspects these;
    these.faster.floor = 10 * microsecond;
    for (const kernel_row& kernel : result_.kernels) {
      if (multiplies_in_fp32(kernel.name)) add(these, kernel, nullptr);
    }
    if (these.longest == nullptr) return;
    // TF32 has about eight times the peak rate of FP32 on these cards, and at most twice on others.
    bool much_faster = false;
    for (const device_row& device : result_.devices) {
      much_faster |= contains_any(
          device.name, {"A100", "A800", "A30", "H100", "H200", "H800", "B100", "B200", "B300"});
    }
    judge(these, much_faster ? 0.2 : 0.65, "fp32_products", share,
          {"Matrix products in FP32 ran for ", ms_text(these.time),
           " without the tensor cores, most of all ", name_of(*these.longest), "."},
          {"If 10 bits of mantissa will do for their inputs, allow TF32, or use BF16 or FP16.",
           words_for(result_, scale_.run).products});
  }

  BUSYTIME_COLD void layout_conversion() {
    suspects these;
    these.faster.floor = 0;
    for (const kernel_row& kernel : result_.kernels) {
      if (contains_any(kernel.name, {"nchwToNhwc", "nhwcToNchw"})) add(these, kernel, nullptr);
    }
    if (!scale_.matters(these.time, 0.05)) return;
    const double converting = these.time;
    const std::string conversions = count(these.calls, "time");
    // PyTorch's own batch norm takes about three times as long in NCHW.
    for (const kernel_row& kernel : result_.kernels) {
      if (contains(kernel.name, "at::native::batch_norm_") &&
          !contains(kernel.name, "channels_last"))
        add(these, kernel, nullptr);
    }
    const double norms = these.time - converting;
    // Around these, the tensors would be converted instead, which takes about as long as they do.
    double only_nchw = 0;
    for (const kernel_row& kernel : result_.kernels) {
      if (contains_any(kernel.name, {"reflection_pad", "replication_pad", "RowwiseMoments"}))
        only_nchw += kernel.sum.count();
    }
    judge(these, (norms / 3 + only_nchw) / these.time, "layout_conversion", 0.05,
          {"cuDNN converted tensors between NCHW and NHWC ", conversions, ", for ",
           ms_text(converting), " in all.",
           norms > converting / 10 ? " Batch norm in NCHW took " + ms_text(norms) + " more." : ""},
          {"Keep the tensors in NHWC, which the tensor cores need.",
           words_for(result_, scale_.run).layout});
  }

  std::vector<finding>& all_;
  const yardstick& scale_;
  const report& result_ = scale_.result;
};

/// The counters show far more DRAM traffic than the scope declared that it needs.
BUSYTIME_COLD void excess_traffic(finding& found, const scope_row& row, const yardstick& scale) {
  if (!row.work || !row.counters || row.kernels.empty() || !row.work->bytes_per_second) return;
  const counter_figures& counted = *row.counters;
  // Only where all calls declared their bytes, and those may be what the kernels wait for.
  if (row.work->busy < *row.busy * 0.9 || !(counted.dram >= 0.25)) return;
  const std::uint64_t moved =
      counted.dram_read_bytes.value_or(0) + counted.dram_write_bytes.value_or(0);
  const double times = static_cast<double>(moved) / row.work->bytes;
  if (times < 3 || !scale.matters(ms(row.busy), 0.1)) return;
  const double stake =
      gain_of_faster(scale.run, faster(scale.run, row, 1 / times), ms(row.sum), row.operations);
  if (!scale.matters(stake, 0.1)) return;
  state(found, "excess_traffic", stake,
        {"It moved ", bytes_text(moved), " of DRAM for the ",
         bytes_text(static_cast<std::uint64_t>(row.work->bytes)), " that it declared, mostly in ",
         fitted(short_kernel_name(row.kernels[0].name), 160), "."},
        {"Let neighbouring threads access neighbouring addresses, and read each value only once."});
  name_kernel(found, row.kernels[0], scale.run);
}

}  // namespace output
BUSYTIME_END_DETAIL
