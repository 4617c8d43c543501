// Says why a rank was late, by what its own report has more of than that of a rank that was not.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "../base/unicode.hpp"
#include "../formats/values/kernel_name.hpp"
#include "../formats/values/scope_paths.hpp"
#include "../formats/values/source_lines.hpp"
#include "../records/stacks.hpp"
#include "lateness.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// By how much one rank's kernels and copies took longer than another's, and why.
struct work_excess {
  work_excess(const report& late, const report& peer) {
    add(late, 0);
    add(peer, 1);
    for (const both& each : works_) {
      const double average = each.calls[0] > 0 ? each.sum[0] / each.calls[0] : 0;
      const double longer =
          each.calls[1] > 0 && average > 0 ? average * each.calls[1] - each.sum[1] : 0;
      slower += longer;
      more += each.sum[0] - each.sum[1] - longer;
      if (each.sum[0] - each.sum[1] <= most_) continue;
      most_ = each.sum[0] - each.sum[1];
      name = fitted(each.name, 60);
    }
  }

  double more = 0, slower = 0;  ///< further or larger launches, and the same ones
  std::string name;             ///< of what has the largest part

 private:
  struct both {
    std::string name;
    double calls[2]{}, sum[2]{};
  };

  void add(const report& from, std::size_t side) {
    const auto count = [&](const std::string& label, const std::string& shape, std::uint64_t calls,
                           duration sum) {
      const std::uint32_t index = keys_.add(label + shape);
      if (index == works_.size()) works_.push_back({label});
      works_[index].calls[side] += static_cast<double>(calls);
      works_[index].sum[side] += sum.count();
    };
    for (const kernel_row& kernel : from.kernels) {
      if (!collective_in(kernel.name).empty()) continue;
      for (const launch_row& launch : kernel.launches) {
        const std::string grid{reinterpret_cast<const char*>(&launch.grid), sizeof launch.grid};
        count(output::short_kernel_name(kernel.name), kernel.name + grid, launch.calls, launch.sum);
      }
    }
    for (const copy_row& copy : from.copies) {
      count("the copies " + copy.kind, std::to_string(copy.bytes), copy.calls, copy.sum);
    }
  }

  text_index keys_;
  vector<both> works_;
  double most_ = 0;
};

class straggler_explainer {
 public:
  straggler_explainer(const lateness& late, const report& own, const report& peer)
      : late_{late}, own_{own}, peer_{peer}, work_{own, peer} {}

  /// Absent if the ranks' own time slices explain it.
  std::optional<mpi::straggler> explain() {
    const progress_mark& excess = late_.excess;
    const double more = std::max(work_.more, 0.0), slower = std::max(work_.slower, 0.0);
    const duration extra = more > 0 ? excess.work * (more / (more + slower)) : duration{};
    // Without context switches, a kernel's time includes the slices of the ranks that wait for it.
    const bool is_blind = late_.shares_gpu && !own_.preempted_reason.empty();
    const double alone = late_.shares_gpu ? 0 : 1;
    const vector<double> parts{excess.host.count(),
                               excess.collection.count(),
                               extra.count(),
                               is_blind ? 0 : (excess.work - extra).count(),
                               alone * excess.other_process.count(),
                               alone * excess.other.count()};
    duration explained{};
    for (const double part : parts) explained += duration{part};
    found_.at_stake = std::min(late_.cost, explained);
    if (found_.at_stake < notable_lateness * late_.compared) return std::nullopt;

    const std::size_t largest = largest_first(parts)[0];
    part_ = duration{parts[largest]};
    found_.kind = "straggler";
    found_.rank = late_.rank;
    using output::count, output::decimal, output::time_text;
    found_.evidence = concat(
        {"Rank ", decimal(late_.rank), own_.host.empty() ? "" : " on ", own_.host, " held up ",
         count(late_.members - 1, "other rank"), " for ",
         output::percent(found_.at_stake / late_.compared), " of the ", time_text(late_.compared),
         " after start-up", 3 * late_.late_stretches < 2 * late_.stretches ? ", now and then" : "",
         "; one collective took up to ", time_text(late_.longest), ". Compared with rank ",
         decimal(late_.peer), ", "});
    switch (largest) {
      case 0: blame_host(); break;
      case 1:
        locate(host_time);
        find_line(idle_lines<idle_cause::collection>);
        blame("collection", "its GPU idled", " longer for Python's garbage collection",
              "Call gc.freeze() after start-up, or disable the collector and call gc.collect() on "
              "all ranks at the same step.");
        break;
      case 2:
        locate(busy_time);
        find_line(launching_lines);
        blame("more_work", "it computed",
              " longer in more or larger launches, most of all " + work_.name,
              "Spread the work evenly over the ranks.");
        break;
      case 3: blame_speed(); break;
      case 4: blame_neighbour(); break;
      default:
        blame("other", "its launched work waited", " longer for something unseen",
              "Read that rank's own report.");
    }
    return found_;
  }

 private:
  void blame(const char* cause, std::string_view before, std::string_view after,
             const char* remedy) {
    found_.cause = cause;
    put(found_.evidence, {before, " ", output::time_text(part_), after, "."});
    found_.remedy = remedy;
  }

  void blame_host() {
    locate(host_time);
    find_line(idle_lines<idle_cause::host>);
    if (contains_any(output::joined(found_.path), {"Loader", "loader"}) ||
        (!found_.lines.empty() && found_.lines[0].callee == data_loader_name)) {
      return blame("loader", "its GPU idled", " longer for its data loader",
                   "Give that rank's loader more workers, or see why its data is slower to read.");
    }
    blame("host", "its GPU idled", " longer for its host code",
          "Take that work off the launching thread, or see what else runs on that rank's cores.");
    // After a synchronisation, idle time has the line of that and not of the host's code.
    if (found_.path.empty() && found_.lines.empty()) {
      found_.remedy.append(" Scopes, or busytime-run --modules, show which code it is.");
    }
  }

  void blame_speed() {
    if (throttled(own_) - throttled(peer_) >= part_ / 2) {
      return blame("throttling", "its GPU was throttled, and the same kernels ran", " longer",
                   "Check that GPU's cooling and power limit, or leave it out of the job.");
    }
    for (const finding& each : own_.findings) {
      if (each.kind == "other_process" && !late_.shares_gpu) return blame_neighbour();
    }
    blame("slower_kernels", "the same kernels ran", " longer, most of all " + work_.name,
          "If its inputs are no larger, check that GPU; --energy shows its clock and throttling.");
  }

  void blame_neighbour() {
    blame("other_process", "it lost", " more to another process on its GPU",
          "Give that rank its GPU to itself; nvidia-smi names the other process.");
  }

  static duration throttled(const report& of) {
    duration all{};
    for (const device_row& each : of.devices) {
      if (each.energy) all += each.energy->throttled.value_or(duration{});
    }
    return all;
  }

  static duration busy_time(const scope_row& row) { return row.busy.value_or(duration{}); }
  static duration host_time(const scope_row& row) { return row.host - row.first_call_host; }

  /// Finds the innermost scope that has most of the cause. The scopes around it have as much less
  /// of waiting, so they are as long as the peer's.
  void locate(duration (*time_of)(const scope_row&)) {
    text_index paths;
    vector<duration> theirs;
    for (const scope_row& row : peer_.scopes) {
      if (paths.add(output::joined(row.path)) == theirs.size()) theirs.push_back(time_of(row));
    }
    for (const scope_row& row : own_.scopes) {
      const std::uint32_t same = paths.find(output::joined(row.path));
      const duration excess = time_of(row) - (same != none ? theirs[same] : duration{});
      if (excess < part_ / 2 || row.path.size() <= found_.path.size() ||
          starts_with(row.path.back(), "(")) {
        continue;
      }
      found_.path = row.path;
      found_.file = row.file;
      found_.line = row.line;
    }
  }

  using line_lists = vector<const std::vector<source_line>*>;

  static line_lists launching_lines(const report& of) {
    line_lists lists;
    for (const kernel_row& kernel : of.kernels) {
      if (collective_in(kernel.name).empty()) lists.push_back(&kernel.lines);
    }
    return lists;
  }

  template <idle_cause Cause>
  static line_lists idle_lines(const report& of) {
    line_lists lists;
    for (const device_row& device : of.devices) {
      for (std::size_t i = 0; device.account && i < device.account->idle_by.size(); ++i) {
        const idle_time& idle = device.account->idle_by[i];
        if (idle.cause == Cause) lists.push_back(&idle.lines);
      }
    }
    return lists;
  }

  /// The line with the most time beyond the peer's. One with far more than the cause is start-up's.
  void find_line(line_lists (*lines_of)(const report&)) {
    text_index places;
    vector<source_line> excess;
    for (const report* side : {&own_, &peer_}) {
      for (const std::vector<source_line>* lines : lines_of(*side)) {
        for (const source_line& line : *lines) {
          const std::uint32_t index = places.add(output::line_text(line));
          if (index == excess.size()) excess.emplace_back(line).time = {};
          excess[index].time += side == &own_ ? line.time : -line.time;
        }
      }
    }
    duration most = part_ / 4;
    for (const source_line& line : excess) {
      if (line.time <= most || line.time > 2 * part_) continue;
      most = line.time;
      found_.lines = {line};
    }
  }

  const lateness& late_;
  const report &own_, &peer_;
  work_excess work_;
  mpi::straggler found_;
  duration part_{};  ///< of the main cause
};

}  // namespace ranks
BUSYTIME_END_DETAIL
