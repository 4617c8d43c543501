// A run with every sampled source on, whose samples a test reads from the recording.
#pragma once

#include <unistd.h>
#include <busytime/detail/records/recording_reader.hpp>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <thread>

#include "rig.hpp"

namespace rig {

using busytime::detail::counter;
using busytime::detail::sample_record;
using busytime::detail::sampler;

/// As hidden as the records that it holds.
class __attribute__((visibility("hidden"))) sampled_run {
 public:
  sampled_run() {
    busytime::options settings;
    settings.counters = settings.energy = settings.host = true;
    settings.record = folder_ / "run";
    started = busytime::start(settings);
  }

  /// Launches until `done()`, which a machine of any speed reaches.
  template <class Done>
  bool work_until(Done done) {
    for (const auto limit = std::chrono::steady_clock::now() + 30s;
         std::chrono::steady_clock::now() < limit;) {
      work();
      if (done()) return true;
    }
    return false;
  }

  /// Whether a new sample of each of these comes.
  bool goes_on(const std::vector<counter>& counters) {
    work();
    const std::size_t before = samples_.size();
    return work_until([&] {
      return std::all_of(counters.begin(), counters.end(),
                         [&](counter what) { return !of(what, before).empty(); });
    });
  }

  std::string wait_for_trouble(sampler source) {
    work_until([&] { return !trouble(source).empty(); });
    return trouble(source);
  }

  void work() {
    {
      BUSYTIME_SCOPE("step");
      fake::kernel({2ms});
      std::this_thread::sleep_for(10ms);
    }
    ++steps_;
    read();
  }

  void read() {
    report = busytime::collect();
    if (!reader_) {
      file_.reset(std::fopen((folder_ / "run").c_str(), "r"));
      reader_.emplace(file_.get());
    }
    busytime::detail::batch next;
    for (const long end = end_of_batches(); std::ftell(file_.get()) < end;) {
      if (!reader_->next(next)) FAIL(reader_->error());
      samples_.insert(samples_.end(), next.samples.begin(), next.samples.end());
      for (const auto& state : next.samplers) {
        if (!state.trouble.empty()) trouble(state.kind) = state.trouble;
      }
    }
  }

  [[nodiscard]] std::vector<sample_record> of(counter what, std::size_t from = 0) const {
    std::vector<sample_record> found;
    for (std::size_t i = from; i < samples_.size(); ++i) {
      if (samples_[i].what == what) found.push_back(samples_[i]);
    }
    return found;
  }

  std::string& trouble(sampler source) { return troubles_.at(static_cast<std::size_t>(source)); }

  /// The sources but `broken` go on without a remark, and busy time is untouched.
  void check_others(sampler broken) {
    std::vector<counter> others;
    for (const counter what : {counter::sm_active, counter::energy, counter::system_call}) {
      if (sampler_of(what) != broken) others.push_back(what);
    }
    CHECK(goes_on(others));
    for (const counter what : others) CHECK(trouble(sampler_of(what)).empty());
    CHECK(report.complete);
    CHECK(ns(row(report, "step").busy) == steps_ * 2'000'000);
  }

  busytime::status started;
  busytime::report report;

 private:
  /// Where the last whole batch ends. Only what is new is read, as the file grows faster than a
  /// sanitized build on a busy machine could parse all of it again and again.
  [[nodiscard]] long end_of_batches() const {
    const long from = std::ftell(file_.get());
    std::string added(std::filesystem::file_size(folder_ / "run") - static_cast<std::size_t>(from),
                      ' ');
    std::ifstream{folder_ / "run"}.seekg(from).read(added.data(),
                                                    static_cast<std::streamsize>(added.size()));
    constexpr std::string_view end = "\nend\n";
    const std::size_t last = added.rfind(end);
    return last == std::string::npos ? from : from + static_cast<long>(last + end.size());
  }

  scratch folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, &std::fclose};
  std::optional<busytime::detail::recording_reader> reader_;
  std::vector<sample_record> samples_;
  std::array<std::string, 3> troubles_;
  std::int64_t steps_ = 0;
};

inline environment sampled_gpu(environment more = {}) {
  if (access("/proc/self/syscall", R_OK) != 0) support::skip("this kernel has no /proc/*/syscall");
  return fake_gpu(std::move(more));
}

template <class Condition>
bool comes_true(Condition condition) {
  for (int turn = 0; turn < 30000 && !condition(); ++turn) std::this_thread::sleep_for(1ms);
  return condition();
}

}  // namespace rig
