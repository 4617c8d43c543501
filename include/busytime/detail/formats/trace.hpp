// The timeline in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../base/sorting.hpp"
#include "json/report.hpp"
#include "values/kernel_name.hpp"
#include "values/names.hpp"
#include "values/step_rows.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class trace_writer {
 public:
  /// `result` has a timeline.
  trace_writer(std::string& out, const report& result)
      : json_{out, 2}, result_{result}, process_{result.process > 0 ? result.process : 1} {}

  BUSYTIME_COLD void run() {
    json_.open(nullptr, '{');
    json_.text("displayTimeUnit", "ns");
    json_.open("otherData", '{');
    json_.text("producer", "busytime " BUSYTIME_VERSION);
    json_.flag("truncated", result_.timeline->truncated);
    json_.flag("complete", result_.complete);
    json_.natural("sample", result_.sample);
    json_.flag("recording", result_.recording);
    json_.close('}');
    json_.open("traceEvents", '[');
    name_track("process_name", {process_, 0}, host_title());
    if (result_.find(step_name) != nullptr)
      name_track("thread_name", {process_, step_thread}, "steps");
    for (const host_range& range : result_.timeline->ranges) put_range(range);
    for (const host_wait& wait : result_.timeline->waits) put_host_wait(wait);
    put_slices();
    for (const counter_track& each : result_.timeline->tracks) put_counter(each);
    json_.close(']');
    json_.close('}');
  }

 private:
  static constexpr std::uint32_t no_scope = UINT32_MAX;

  struct track {
    std::int64_t process, thread;
  };

  /// Slices are written in this order.
  struct sort_key {
    bool is_wait;
    std::int64_t time;  ///< an operation's start, or a wait's end
    const slice* part;

    [[nodiscard]] std::int64_t group() const { return 2LL * part->stream + is_wait; }
  };

  struct stream_track {
    track on;
    std::int64_t free_from;
  };

  /// Viewers do not show `otherData`, so the title repeats what a reader must know.
  [[nodiscard]] BUSYTIME_COLD std::string host_title() const {
    std::string title = concat({"host ", result_.host});
    if (result_.recording) title.append(" (a recording)");
    if (result_.sample > 1) put(title, {" (sampled: one window in ", count(result_.sample), ")"});
    return title;
  }

  BUSYTIME_COLD void open_event(const char* phase, std::string_view name, track on) {
    json_.open(nullptr, '{');
    json_.text("ph", phase);
    json_.text("name", printable(name));
    json_.integer("pid", on.process);
    json_.integer("tid", on.thread);
  }

  BUSYTIME_COLD void name_track(const char* what, track on, std::string_view name) {
    open_event("M", what, on);
    json_.open("args", '{');
    json_.text("name", printable(name));
    close_with_arguments();
  }

  /// Leaves the event's arguments open.
  BUSYTIME_COLD void open_span(const char* category, std::string_view name, track on,
                               std::int64_t start, std::int64_t end, std::uint32_t scope) {
    start = std::max<std::int64_t>(start, 0);  // viewers drop what begins before the trace
    open_event("X", name, on);
    json_.text("cat", category);
    json_.literal("ts", decimal(start, 3));
    json_.literal("dur", decimal(std::max(start, end) - start, 3));
    json_.open("args", '{');
    if (scope < result_.scopes.size()) {
      json_.text("scope", printable(joined(result_.scopes[scope].path)));
    }
  }

  void close_with_arguments() {
    json_.close('}');
    json_.close('}');
  }

  BUSYTIME_COLD void put_range(const host_range& range) {
    const bool known =
        range.scope < result_.scopes.size() && !result_.scopes[range.scope].path.empty();
    open_span("scope", known ? std::string_view{result_.scopes[range.scope].path.back()} : "scope",
              {process_, range.thread}, nearest_ns(range.start), nearest_ns(range.end),
              range.scope);
    close_with_arguments();
  }

  BUSYTIME_COLD void put_host_wait(const host_wait& wait) {
    const bool named = wait.name < result_.names.size();
    open_span("synchronization", named ? std::string_view{result_.names[wait.name]} : "wait",
              {process_, wait.thread}, nearest_ns(wait.start), nearest_ns(wait.end), no_scope);
    close_with_arguments();
  }

  BUSYTIME_COLD void put_arrow_end(const char* phase, track on, std::int64_t time) {
    open_event(phase, "launch", on);
    json_.text("cat", "launch");
    json_.natural("id", arrows_);
    json_.literal("ts", decimal(time, 3));
    if (phase[0] == 'f') json_.text("bp", "e");
    json_.close('}');
  }

  BUSYTIME_COLD void put_operation(const slice& part, track on) {
    const bool named = part.name < result_.names.size();
    const std::string_view name =
        named ? std::string_view{result_.names[part.name]} : name_of(part.kind);
    const std::string short_name = short_kernel_name(name);
    const std::int64_t start = nearest_ns(part.start);
    open_span(name_of(part.kind), short_name, on, start, nearest_ns(part.end), part.scope);
    if (short_name != name) json_.text("name", printable(name));
    if (part.grid[0] > 0) json_fields{json_}.member("grid", part.grid);
    if (part.block[0] > 0) json_fields{json_}.member("block", part.block);
    if (part.bytes > 0) json_.natural("bytes", part.bytes);
    close_with_arguments();

    // An arrow needs a slice at each end, and cannot point back in time.
    const std::int64_t launched = nearest_ns(part.launched);
    if (launched <= 0 || launched > start) return;
    const track thread{process_, part.thread};
    // The nodes of a graph share one launch.
    if (last_launch_ == nullptr || last_launch_->launched != part.launched ||
        last_launch_->thread != part.thread) {
      open_span("launch", "launch", thread, launched, launched + 1, part.scope);
      close_with_arguments();
      last_launch_ = &part;
    }
    ++arrows_;
    put_arrow_end("s", thread, launched);
    put_arrow_end("f", on, start);
  }

  BUSYTIME_COLD track new_track(std::uint32_t stream, std::string_view suffix) {
    const stream_id unknown;
    const stream_id& id = stream < result_.streams.size() ? result_.streams[stream] : unknown;
    // The format has only processes and threads: a device is a process, and a track a thread.
    const track on{process_ + 1 + id.device, next_track_++};
    std::string device = concat({"GPU ", decimal(id.device)});
    for (const device_row& row : result_.devices) {
      if (row.id == id.device) put(device, {" ", row.name});
    }
    name_track("process_name", on, device);
    name_track("thread_name", on, concat({stream_label(id), suffix}));
    return on;
  }

  /// Viewers drop slices that overlap on a track without nesting, so operations that overlap in one
  /// stream go on additional tracks.
  BUSYTIME_COLD void put_operations(const sort_key* first, const sort_key* last) {
    vector<stream_track> tracks;
    for (; first != last; ++first) {
      const slice& part = *first->part;
      std::size_t i = 0;
      while (i < tracks.size() && tracks[i].free_from > first->time) ++i;
      if (i == tracks.size())
        tracks.push_back({new_track(part.stream, i == 0 ? "" : " overlap"), 0});
      tracks[i].free_from = nearest_ns(part.end);
      put_operation(part, tracks[i].on);
    }
  }

  /// Where the host runs ahead, many calls wait at once. Each starts where the last one ended.
  BUSYTIME_COLD void put_waits(const sort_key* first, const sort_key* last) {
    const track on = new_track(first->part->stream, " waits");
    for (std::int64_t free = 0; first != last; ++first) {
      const slice& part = *first->part;
      const std::int64_t start = std::max(nearest_ns(part.start), free);
      if (first->time <= start) continue;
      open_span("wait", name_of(part.cause), on, start, first->time, part.scope);
      json_.integer("whole_ns", first->time - nearest_ns(part.start));
      close_with_arguments();
      free = first->time;
    }
  }

  BUSYTIME_COLD void put_slices() {
    vector<sort_key> order;
    for (const slice& part : result_.timeline->slices) {
      const bool is_wait = part.kind == slice::type::wait;
      order.push_back({is_wait, nearest_ns(is_wait ? part.end : part.start), &part});
    }
    sort_by_key(order, [](const sort_key& each) { return each.time; });
    sort_by_key(order, [](const sort_key& each) { return each.group(); });
    for (const sort_key *first = order.begin(), *last = first; first != order.end(); first = last) {
      while (last != order.end() && last->group() == first->group()) ++last;
      first->is_wait ? put_waits(first, last) : put_operations(first, last);
    }
  }

  /// A value holds until the next event, so a sample that none follows is ended by a 0.
  BUSYTIME_COLD void put_counter(const counter_track& counter) {
    const std::string name = concat({counter.name, " (", counter.unit, ")"});
    const auto put_value = [&](duration time, double value) {
      open_event("C", name, {process_ + 1 + counter.device, 0});
      json_.literal("ts", decimal(std::max<std::int64_t>(nearest_ns(time), 0), 3));
      json_.open("args", '{');
      json_.real("value", value);
      close_with_arguments();
    };
    for (std::size_t i = 0; i < counter.points.size(); ++i) {
      const track_point& point = counter.points[i];
      put_value(point.start, point.value);
      const bool followed =
          i + 1 < counter.points.size() && counter.points[i + 1].start <= point.end;
      if (!followed && point.end > point.start) put_value(point.end, 0);
    }
  }

  json_writer json_;
  const report& result_;
  std::int64_t process_;
  std::int64_t next_track_ = 1000;  // viewers print it, and a small one looks like a stream's id
  std::uint64_t arrows_ = 0;
  const slice* last_launch_ = nullptr;
};

BUSYTIME_COLD std::string trace_report(const report& result) {
  std::string out;
  trace_writer{out, result}.run();
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
