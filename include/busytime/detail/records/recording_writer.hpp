// Writes records in the text format of docs/recordings.md. recording_reader.hpp reads it.
#pragma once

#include <array>
#include <charconv>
#include <initializer_list>
#include <string>

#include "losses.hpp"
#include "records.hpp"

BUSYTIME_BEGIN_DETAIL

inline constexpr const char* recording_magic = "busytime-recording";
inline constexpr int recording_version = 4;
/// docs/recordings.md lists what each version added.
inline constexpr int oldest_recording_version = 1;

/// Notes go by name, so that a recording outlives a change to `note_kind`.
inline constexpr std::array note_words{"open",
                                       "close",
                                       "adopt",
                                       "thread_end",
                                       "ticket_dropped",
                                       "elapsed",
                                       "enter",
                                       "leave",
                                       "blocked",
                                       "api",
                                       "event_record",
                                       "event_wait",
                                       "event_destroy",
                                       "capture_begin",
                                       "capture_end",
                                       "graph_created",
                                       "graph_destroyed",
                                       "graph_updated",
                                       "node_created",
                                       "node_cloned",
                                       "node_inlined",
                                       "edge",
                                       "collective",
                                       "pause",
                                       "resume",
                                       "reset",
                                       "tracing_lost",
                                       "stream_destroyed",
                                       "context_destroyed",
                                       "collection",
                                       "declared",
                                       "allocated",
                                       "freed",
                                       "tracing_began",
                                       "stack",
                                       "neighbours",
                                       "fault"};
static_assert(note_words.size() == static_cast<std::size_t>(note_kind::fault) + 1);

template <class Number>
void record_number(std::string& to, Number number) {
  std::array<char, 24> field{' '};
  to.append(field.data(), std::to_chars(field.data() + 1, field.data() + field.size(), number).ptr);
}

inline void record_name(std::string& to, const std::string& name) {
  constexpr const char* digits = "0123456789ABCDEF";
  to += " \"";
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '%') {
      to += letter;
    } else {
      to += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  to += '"';
}

/// Appends a word, then times as their distance from `now`, then numbers, then names.
inline void record_line(std::string& to, const char* word, nanoseconds now,
                        std::initializer_list<nanoseconds> times,
                        std::initializer_list<std::uint64_t> numbers,
                        std::initializer_list<const std::string*> names = {}) {
  to += word;
  for (const nanoseconds time : times) {
    // Unsigned, because a faulty record may hold any time at all.
    const std::uint64_t age = static_cast<std::uint64_t>(now) - static_cast<std::uint64_t>(time);
    record_number(to, static_cast<nanoseconds>(age));
  }
  for (const std::uint64_t number : numbers) record_number(to, number);
  for (const std::string* name : names) record_name(to, *name);
  to += '\n';
}

/// Appends the lines that begin a recording.
inline void record_run(std::string& to, const run_record& run) {
  record_line(to, recording_magic, 0, {}, {recording_version});
  record_line(to, "run", 0, {},
              {static_cast<std::uint64_t>(run.start), run.traced, run.api, run.paging, run.timeline,
               run.injected, run.python, run.counters, run.energy, run.host, run.memory});
}

/// Appends the line which says that the run has ended, and what only the engine knew to be missing.
inline void record_exit(std::string& to, const loss_set& lost) {
  const std::string words = lost.words_of_losses();
  record_line(to, "exit", 0, {}, {}, {&words});
}

/// Appends a batch.
inline void record_batch(std::string& to, const batch& input) {
  const nanoseconds now = input.now;
  to += "batch";
  record_number(to, now);
  record_line(to, "", now, {input.delivered}, {input.dropped, input.unknown});
  for (const std::string& text : input.texts) record_line(to, "text", now, {}, {}, {&text});
  for (const std::string& name : input.merged_names) record_line(to, "merge", now, {}, {}, {&name});
  for (const site_record& site : input.sites) {
    record_line(to, "site", now, {}, {site.parent, static_cast<std::uint32_t>(site.line)},
                {&site.name, &site.file, &site.domain});
  }
  for (const work_record& work : input.works) {
    record_line(
        to, "work", now, {},
        {static_cast<std::uint8_t>(work.kind), work.name, work.detail, work.device, work.grid[0],
         work.grid[1], work.grid[2], work.block[0], work.block[1], work.block[2], work.registers,
         work.static_shared, work.dynamic_shared, work.resident_blocks, work.multiprocessors,
         work.launches_from_device, work.blocks_in_clusters, work.whole_graph, work.local_bytes});
  }
  for (const device_record& device : input.devices) {
    record_line(to, "device", now, {}, {device.id, device.multiprocessors, device.resident_threads},
                {&device.name, &device.uuid});
  }
  for (const stream_name_record& named : input.stream_names) {
    record_line(to, "stream", now, {}, {named.stream}, {&named.name});
  }
  for (const line_record& at : input.lines) {
    record_line(
        to, "line", now, {},
        {at.stack, at.file, at.function, at.callee, at.caller_file, at.line, at.caller_line});
  }
  for (const note& event : input.notes) {
    record_line(to, note_words[static_cast<std::size_t>(event.kind)], now, {event.time},
                {event.thread, event.flags, event.a, event.b, event.c});
  }
  for (const operation_record& op : input.operations) {
    record_line(to, "op", now, {op.start, op.end},
                {op.correlation, op.work, op.stream, op.node, op.size});
  }
  for (const switch_record& each : input.switches) {
    record_line(to, "switch", now, {each.time}, {each.device, each.context, each.in});
  }
  for (const sample_record& sample : input.samples) {
    to += "sample ";
    record_line(to, counter_words[static_cast<std::size_t>(sample.what)], now,
                {sample.start, sample.end}, {sample.subject, sample.text, sample.value});
  }
  for (const sampler_record& state : input.samplers) {
    to += "sampler ";
    record_line(to, sampler_words[static_cast<std::size_t>(state.kind)], now, {state.delivered},
                {state.subject}, {&state.trouble});
  }
  for (const delayed_thread& hold : input.holds) {
    record_line(to, "hold", now, {hold.since}, {hold.thread});
  }
  to += "end\n";
}

BUSYTIME_END_DETAIL
