// A program that a test can run twice, with and without a change, on a GPU that keeps CUDA's order.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "test_analyzer.hpp"

namespace sim {

/// Kernels that fill the device take turns, and so do the copies of each direction. A launch takes
/// 3 us, and 2 us more if it is traced, times `slowness`.
class rerun_program : public record_writer {
 public:
  rerun_program(bool is_changed, bool is_traced) : changed{is_changed}, traced{is_traced} {}

  work shaped(const std::string& name, std::uint32_t blocks = 800, std::uint32_t threads = 256,
              std::uint32_t local_bytes = 0) {
    const auto [known, fresh] = kernels_.try_emplace(name);
    if (!fresh) return known->second;
    work_record made{work_kind::kernel, text(name),     text("warps"), 0,
                     {blocks, 1, 1},    {threads, 1, 1}};
    made.resident_blocks = 8;
    made.local_bytes = local_bytes;
    known->second = {define(made), std::min(full_device, full_device * blocks / 800)};
    if (!out.devices.empty()) out.devices[0].name = "NVIDIA H100";
    return known->second;
  }

  void run(work what, nanoseconds length, stream into = {}) {
    // The queue of launches is finite.
    const nanoseconds room = starts_.size() >= 1024 ? starts_[starts_.size() - 1024] - now : 0;
    const std::uint32_t id = call(into, enter_note::kernels, "cudaLaunchKernel", room);
    execute(id, into, what, length, what.size > full_device / 2 ? "SMs" : "");
  }
  void run(const std::string& name, nanoseconds length, stream into = {}) {
    run(shaped(name), length, into);
  }

  /// Pinned memory moves 25 bytes per nanosecond. Pageable memory moves 8, and holds the host.
  void transfer(const std::string& direction, std::uint64_t bytes, bool pinned, stream into = {}) {
    const auto [known, fresh] = kernels_.try_emplace(direction + (pinned ? "" : " pageable"));
    if (fresh) {
      known->second.id =
          define({work_kind::copy, text(direction), text(pinned ? "pinned" : "pageable")});
    }
    const auto length = static_cast<nanoseconds>(bytes / (pinned ? 25 : 8)) + 2 * us;
    const work what{known->second.id, bytes};
    if (pinned) return execute(call(into, 0, "cudaMemcpyAsync", 0), into, what, length, direction);
    now += 10 * us;
    execute(correlation + 1, into, what, length, direction);
    now -= 10 * us;
    call(into, 0, "cudaMemcpy", tails_[into.id] - now + 5 * us);
  }

  void follow(stream first, stream waiting) {
    order(first, waiting);
    tails_[waiting.id] = std::max(tails_[waiting.id], tails_[first.id]);
  }

  void wait(stream of = {}) {
    blocked("cudaStreamSynchronize", std::exchange(now, std::max(now, tails_[of.id]) + 2 * us));
  }
  void wait_unseen() { now = std::max(now, end) + 20 * us; }
  void compute(nanoseconds length) { now += length; }
  /// The same in a function of the program's line `number`, as the sampler of stacks sees it.
  void compute_in(const std::string& callee, std::uint32_t number, nanoseconds length) {
    out.lines.push_back(
        {number, text("train.py"), text("main"), text(callee), text(""), number, 0});
    now += length / 2;
    note(stack_note{length, number, 0, thread, stack_note::between_calls});
    now += length / 2;
  }
  void sleep(nanoseconds length) {
    now += length;
    slept_ = true;
  }

  void in(const std::string& scope, const std::function<void()>& body, int times = 1) {
    for (int i = 0; i < times; ++i) {
      open(scope);
      body();
      close();
    }
  }

  /// Half of `length` in the run with the change.
  [[nodiscard]] nanoseconds halved(nanoseconds length) const { return length / (changed ? 2 : 1); }

  const bool changed, traced;
  nanoseconds end = 0;
  int slowness = 1;  ///< of the host

 private:
  std::uint32_t call(stream into, std::uint8_t flags, const char* api, nanoseconds at_least) {
    if (std::exchange(slept_, false)) into.flags |= leave_note::after_sleep;
    return submit(into, enter_note::submits | flags,
                  std::max(slowness * (traced ? 5 * us : 3 * us), at_least), 0, api);
  }

  void execute(std::uint32_t launch, stream in, work what, nanoseconds length,
               const std::string& resource) {
    nanoseconds ready = std::max(tails_[in.id], free_[resource]);
    if (in.flags != 0) ready = std::max(ready, free_["default stream"]);
    const nanoseconds start = std::max(now + 3 * us, ready + us);
    tails_[in.id] = start + length;
    if (!resource.empty()) free_[resource] = start + length;
    if (in.flags != 0) free_["default stream"] = start + length;
    end = std::max(end, start + length);
    starts_.push_back(start);
    ran(launch, in, what, start, start + length);
  }

  bool slept_ = false;
  std::map<std::string, work> kernels_;
  std::map<std::uint32_t, nanoseconds> tails_;
  std::map<std::string, nanoseconds> free_;
  std::vector<nanoseconds> starts_;
};

/// The report of a program, and what it takes and what its change gains untraced, in milliseconds.
struct rerun {
  explicit rerun(const std::function<void(rerun_program&)>& program,
                 const run_record& run = {origin}) {
    rerun_program traced{false, true}, plain{false, false}, changed{true, false};
    for (rerun_program* each : {&traced, &plain, &changed}) program(*each);
    got = analyze(traced, run);
    untraced = static_cast<double>(plain.end) / ms;
    gain = static_cast<double>(plain.end - changed.end) / ms;
  }

  /// "kind:path" for each finding.
  [[nodiscard]] std::string found() const {
    std::string text;
    for (const busytime::finding& each : got.findings)
      text += (text.empty() ? "" : " ") + each.kind + ':' + joined(each.path);
    return text;
  }
  [[nodiscard]] double stake() const { return got.findings.at(0).at_stake.count(); }
  [[nodiscard]] double what_if(const char* name) const {
    return got.what_if(name).value().gain.value().count();
  }

  busytime::report got;
  double untraced, gain;
};

}  // namespace sim
