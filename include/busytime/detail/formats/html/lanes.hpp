// The timeline as the page draws it: a few lanes, each with a bounded number of boxes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "../../base/containers.hpp"
#include "../../base/sorting.hpp"
#include "../../base/time.hpp"
#include "../json/writer.hpp"
#include "../values/kernel_name.hpp"
#include "../values/names.hpp"
#include "repetitions.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class timeline_lanes {
 public:
  static constexpr std::size_t most_host_lanes = 12, most_stream_lanes = 24;

  BUSYTIME_COLD timeline_lanes(const report& result, const timeline_window& timeline)
      : result_{result}, truncated_{timeline.truncated}, repeated_{result, timeline} {
    for (const host_range& range : timeline.ranges) {
      if (range.thread == step_thread) continue;
      const std::size_t depth =
          range.scope < result.scopes.size() ? result.scopes[range.scope].path.size() : 0;
      add({range.thread, depth}, range.start, range.end, "scope", range.scope);
    }
    for (const host_wait& wait : timeline.waits) {
      add({wait.thread, waits_depth}, wait.start, wait.end, "synchronization", wait.name);
    }
    for (const slice& part : timeline.slices) {
      if (part.kind == slice::type::wait) continue;
      const bool is_kernel = part.kind == slice::type::kernel;
      add({no_thread, part.stream}, part.start, part.end, is_kernel ? "busy" : "copy", part.name);
    }
    keep_busiest(false, most_host_lanes);
    keep_busiest(true, most_stream_lanes);
    add_labels_of_work(timeline);
    for (auto& each : lanes_)
      sort_by_key(each.value.events, [](const event& of) { return of.start; });
  }

  /// If there are over `most_boxes` events, neighbours share a box.
  BUSYTIME_COLD void write(json_writer& json, std::size_t most_boxes) const {
    std::size_t events = 0;
    for (const auto& each : lanes_) events += each.value.events.size();
    const std::size_t per_lane = 1 + most_boxes / (1 + lanes_.size());
    const std::int64_t length = events > 0 ? end_ - start_ : 0;
    const std::int64_t resolution =
        events > most_boxes ? length / static_cast<std::int64_t>(per_lane) : -1;
    json.flag("truncated", truncated_);
    json.flag("merged", resolution >= 0);
    json.natural("lanes_left_out", left_out_);
    json.integer("start_ns", events > 0 ? start_ : 0);
    json.integer("length_ns", length);
    if (!repeated_.steps.empty()) {
      json.open("step", '{');
      json.natural("count", repeated_.steps.size());
      json.integer("from", repeated_.typical.start - start_);
      json.integer("to", repeated_.typical.end - start_);
      json.close('}');
    }
    label_table labels;
    json.open("lanes", '[');
    for (const auto& each : lanes_) {
      json.open(nullptr, '{');
      json.text("title", title(each.key));
      write_boxes(json, each.value, resolution, per_lane, labels);
      json.close('}');
    }
    json.close(']');
    json.open("labels", '[');
    for (const event* each : labels.examples) {
      json.open(nullptr, '[');
      json.text(nullptr, each->style);
      json.text(nullptr, fitted(label(*each), 80));
      json.close(']');
    }
    json.close(']');
  }

 private:
  static constexpr std::uint64_t no_thread = UINT64_MAX, on_gpu = no_thread - 1;
  static constexpr std::size_t waits_depth = SIZE_MAX;

  /// A thread and a depth of scopes, `no_thread` and a stream, or `on_gpu` and 0 for the steps or 1
  /// for the scopes.
  using lane_key = std::pair<std::uint64_t, std::size_t>;

  struct event {
    std::int64_t start, end;
    std::string_view style;  ///< a class of the page
    std::uint32_t name;      ///< an index into the scopes for "scope", else into the names
  };

  struct lane {
    vector<event> events;
    double covered = 0;
  };

  struct label_table {
    text_index index;
    vector<const event*> examples;
  };

  BUSYTIME_COLD void add(lane_key key, duration start, duration end, std::string_view style,
                         std::uint32_t name) {
    lane& to = lanes_[key];
    const event added{nearest_ns(start), nearest_ns(std::max(start, end)), style, name};
    to.events.push_back(added);
    to.covered += static_cast<double>(added.end - added.start);
    start_ = std::min(start_, added.start);
    end_ = std::max(end_, added.end);
  }

  /// The host may run far ahead, so its scopes can't label the GPU's work.
  BUSYTIME_COLD void add_labels_of_work(const timeline_window& timeline) {
    if (repeated_.steps.empty()) return;
    for (const repetitions::step& each : repeated_.steps)
      add({on_gpu, 0}, to_duration(each.start), to_duration(each.end), "step", 0);
    start_ = std::min(start_, repeated_.typical.start);
    std::uint32_t last = none;
    for (const slice& part : timeline.slices) {
      if (part.kind == slice::type::wait || part.scope >= result_.scopes.size()) continue;
      const bool goes_on = std::exchange(last, part.scope) == part.scope;
      if (result_.scopes[part.scope].calls == 0 ||
          result_.scopes[part.scope].path == scope_path{repeated_.name}) {
        continue;
      }
      if (!goes_on) add({on_gpu, 1}, part.start, part.end, "scope", part.scope);
      event& run = lanes_[{on_gpu, 1}].events.back();
      run.end = std::max(run.end, nearest_ns(part.end));
    }
  }

  BUSYTIME_COLD void keep_busiest(bool of_streams, std::size_t most) {
    vector<lane_key> keys;
    vector<double> weights;
    for (const auto& each : lanes_) {
      if ((each.key.first == no_thread) != of_streams) continue;
      keys.push_back(each.key);
      // Waits are short, and yet explain the gaps.
      const bool is_waits = each.key.second == waits_depth;
      weights.push_back(each.value.covered * (is_waits ? 100 : 1));
    }
    const vector<std::size_t> order = largest_first(weights);
    for (std::size_t i = most; i < order.size(); ++i) {
      lanes_.erase(keys[order[i]]);
      ++left_out_;
    }
  }

  [[nodiscard]] BUSYTIME_COLD std::string title(lane_key key) const {
    if (key.first == on_gpu) return key.second == 0 ? "steps on the GPU" : "scopes on the GPU";
    if (key.first != no_thread) {
      return concat({"thread ", count(key.first),
                     key.second == waits_depth ? ", waits" : ", level ",
                     key.second == waits_depth ? "" : count(key.second)});
    }
    const stream_id id =
        key.second < result_.streams.size() ? result_.streams[key.second] : stream_id{};
    return fitted(concat({"GPU ", decimal(id.device), ", ", stream_label(id)}), 60);
  }

  [[nodiscard]] BUSYTIME_COLD std::string label(const event& of) const {
    if (of.style == "step") return repeated_.name;
    if (of.style != "scope") {
      return of.name < result_.names.size() ? short_kernel_name(result_.names[of.name]) : "";
    }
    const bool known = of.name < result_.scopes.size() && !result_.scopes[of.name].path.empty();
    return known ? result_.scopes[of.name].path.back() : "";
  }

  /// Five numbers per box: its start, its length, the time that its events cover, how many they
  /// are, and the label of the longest. The typical step gets as many boxes as the rest of the
  /// lane.
  BUSYTIME_COLD void write_boxes(json_writer& json, const lane& of, std::int64_t resolution,
                                 std::size_t per_lane, label_table& labels) const {
    const repetitions::step& typical = repeated_.typical;
    const auto is_in_view = [&](const event& at) {
      return at.start >= typical.start && at.start <= typical.end;
    };
    std::size_t in_view = 0;
    for (const event& each : of.events) in_view += is_in_view(each) ? 1U : 0U;
    const std::int64_t fine =
        in_view <= per_lane ? -1
                            : (typical.end - typical.start) / static_cast<std::int64_t>(per_lane);
    json.open("boxes", '[');
    for (const event *first = of.events.begin(), *last = first; first != of.events.end();
         first = last) {
      const event* longest = first;
      const std::int64_t start = longest->start;
      std::int64_t end = start, covered = 0;
      const bool is_fine = is_in_view(*first);
      const std::int64_t most = is_fine ? std::min(fine, resolution) : resolution;
      do {
        const event& next = *last++;
        covered += std::max(next.end, end) - std::max(next.start, end);
        end = std::max(end, next.end);
        if (next.end - next.start > longest->end - longest->start) longest = &next;
      } while (last != of.events.end() && last->start - start <= most &&
               is_in_view(*last) == is_fine);
      const std::size_t label = labels.index.add(concat({longest->style, count(longest->name)}));
      if (label == labels.examples.size()) labels.examples.push_back(longest);
      for (const std::int64_t time : {start - start_, end - start, covered})
        json.integer(nullptr, time);
      json.integer(nullptr, last - first);
      json.natural(nullptr, label);
    }
    json.close(']');
  }

  const report& result_;
  bool truncated_;
  repetitions repeated_;
  sorted_map<lane_key, lane> lanes_;
  std::size_t left_out_ = 0;
  std::int64_t start_ = INT64_MAX, end_ = INT64_MIN;
};

}  // namespace output
BUSYTIME_END_DETAIL
