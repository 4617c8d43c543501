// The timeline in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "json/writer.hpp"
#include "values/kernel_name.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class trace_writer {
 public:
  /// `result` has a timeline.
  trace_writer(std::string& out, const report& result)
      : json_{out, 2}, result_{result}, host_{result.process > 0 ? result.process : 1} {}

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
    name_track("process_name", {host_, 0}, host_title());
    for (const host_range& range : result_.timeline->ranges) put_range(range);
    put_slices();
    json_.close(']');
    json_.close('}');
  }

 private:
  struct track {
    std::int64_t process, thread;
  };

  /// A slice's place in the order of writing.
  struct place {
    std::int64_t group;  ///< a stream's operations, then its waits
    std::int64_t time;   ///< an operation's start; a wait's end
    std::int64_t index;
  };

  struct lane {
    track on;
    std::int64_t free_from;
  };

  static int compare(const void* left, const void* right) {
    const place& a = *static_cast<const place*>(left);
    const place& b = *static_cast<const place*>(right);
    if (a.group != b.group) return a.group < b.group ? -1 : 1;
    if (a.time != b.time) return a.time < b.time ? -1 : 1;
    return a.index < b.index ? -1 : 1;
  }

  /// Viewers keep `otherData` out of sight, so what a reader must know is here too.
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
    if (start < 0) start = 0;  // viewers drop what begins before the trace
    open_event("X", name, on);
    json_.text("cat", category);
    json_.literal("ts", decimal(start, 3));
    json_.literal("dur", decimal(end > start ? end - start : 0, 3));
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
              {host_, range.thread}, whole_ns(range.start), whole_ns(range.end), range.scope);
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
    const std::int64_t start = whole_ns(part.start);
    open_span(name_of(part.kind), short_name, on, start, whole_ns(part.end), part.scope);
    if (short_name != name) json_.text("name", printable(name));
    close_with_arguments();

    // An arrow needs a slice at each end, and cannot point back in time.
    const std::int64_t launched = whole_ns(part.launched);
    if (launched <= 0 || launched > start) return;
    const track thread{host_, part.thread};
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
    // A device poses as a process, and a track as one of its threads.
    const track on{host_ + 1 + id.device, next_track_++};
    std::string device = concat({"GPU ", decimal(id.device)});
    for (const device_row& row : result_.devices) {
      if (row.id == id.device) put(device, {" ", row.name});
    }
    name_track("process_name", on, device);
    name_track("thread_name", on, concat({stream_label(id), suffix}));
    return on;
  }

  /// Viewers drop slices that overlap on a track without nesting, so operations that overlap in one
  /// stream spill into further lanes.
  BUSYTIME_COLD void put_operations(const place* first, const place* last) {
    std::vector<lane> lanes;
    for (; first != last; ++first) {
      const slice& part = slice_at(*first);
      std::size_t i = 0;
      while (i < lanes.size() && lanes[i].free_from > first->time) ++i;
      if (i == lanes.size()) lanes.push_back({new_track(part.stream, i == 0 ? "" : " overlap"), 0});
      lanes[i].free_from = whole_ns(part.end);
      put_operation(part, lanes[i].on);
    }
  }

  /// Where the host runs ahead, many calls wait at once. Each is drawn from the end of the last.
  BUSYTIME_COLD void put_waits(const place* first, const place* last) {
    const track on = new_track(slice_at(*first).stream, " waits");
    for (std::int64_t free = 0; first != last; ++first) {
      const slice& part = slice_at(*first);
      const std::int64_t start = whole_ns(part.start) > free ? whole_ns(part.start) : free;
      if (first->time <= start) continue;
      open_span("wait", name_of(part.cause), on, start, first->time, part.scope);
      json_.integer("whole_ns", first->time - whole_ns(part.start));
      close_with_arguments();
      free = first->time;
    }
  }

  BUSYTIME_COLD void put_slices() {
    std::vector<place> order;
    std::int64_t index = 0;
    for (const slice& part : result_.timeline->slices) {
      const bool wait = part.kind == slice::type::wait;
      order.push_back({std::int64_t{part.stream} * 2 + (wait ? 1 : 0),
                       whole_ns(wait ? part.end : part.start), index++});
    }
    if (order.empty()) return;
    std::qsort(order.data(), order.size(), sizeof(place), compare);
    const place* const end = order.data() + order.size();
    for (const place *first = order.data(), *last = first; first != end; first = last) {
      while (last != end && last->group == first->group) ++last;
      first->group % 2 == 0 ? put_operations(first, last) : put_waits(first, last);
    }
  }

  [[nodiscard]] const slice& slice_at(const place& at) const {
    return result_.timeline->slices[static_cast<std::size_t>(at.index)];
  }

  json_writer json_;
  const report& result_;
  std::int64_t host_;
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
