// Endless streams of batches for the benchmark of the analysis: made up, or a recording in laps.
#pragma once

#include <algorithm>
#include <busytime/detail/base/limits.hpp>
#include <functional>
#include <memory>
#include <stdexcept>

#include "../analysis/recorded.hpp"
#include "analysis_source.hpp"
#include "analysis_wide_loads.hpp"

namespace sim {

struct load {
  std::string name;
  std::function<source()> begin;
  std::uint64_t scale = 1;
};

struct shape {
  std::uint32_t streams = 1, scopes = 0, threads = 1;
  int depth = 0;        ///< scopes that are open around the whole run
  int concurrency = 1;  ///< kernels that run at a time
  bool queued = false;  ///< the host is 1,000 kernels ahead
};

inline source launches(shape of) {
  auto program = std::make_shared<record_writer>();
  std::vector<record_writer::work> kernels;
  for (const char* name : {"a", "b", "c", "d"}) kernels.push_back(program->kernel(name));
  for (program->thread = 0; program->thread < of.threads; ++program->thread) {
    for (int i = 0; i < of.depth; ++i) program->open("outer");
  }
  return [=, count = std::uint32_t{0}]() mutable {
    record_writer& out = *program;
    for (std::uint32_t i = 0; i < batch_size; ++i, ++count) {
      const nanoseconds turn = count * (4 * us);
      const nanoseconds start = turn + (of.queued ? 4 * ms : 5 * us);
      out.now = turn;
      out.thread = static_cast<std::uint16_t>(count % of.threads);
      if (of.scopes > 0) out.open("scope " + std::to_string(count % of.scopes));
      out.launch({1 + count % of.streams}, kernels[count % 4], start,
                 start + of.concurrency * (4 * us) - 1 * us - count % 500);
      if (of.scopes > 0) out.close();
    }
    // Each thread has its own buffer.
    std::stable_sort(out.out.operations.begin(), out.out.operations.end(), [&](auto& a, auto& b) {
      return a.correlation % of.threads < b.correlation % of.threads;
    });
    const nanoseconds delivered = origin + out.now;
    batch made = out.next_batch();
    made.delivered = delivered;
    return made;
  };
}

inline source graph_replays() {
  constexpr std::uint32_t nodes = 200;
  auto program = std::make_shared<record_writer>();
  const record_writer::work job = program->kernel("node");
  program->note(graph_created_note{1});
  for (std::uint32_t i = 0; i < nodes; ++i) {
    if (i % 10 == 0) program->open("layer " + std::to_string(i / 10));
    program->note(node_created_note{pair_key(1, i)});
    if (i > 0) program->note(edge_note{pair_key(1, i), pair_key(1, i - 1)});
    if (i % 10 == 9) program->close();
  }
  return [=] {
    record_writer& out = *program;
    for (std::uint32_t replay = 0; replay < batch_size / nodes; ++replay) {
      out.open("step");
      const std::uint32_t id =
          out.submit({}, enter_note::submits | enter_note::kernels, launch_time, 1);
      out.close();
      for (std::uint32_t i = 0; i < nodes; ++i, out.now += 1 * us) {
        out.ran(id, {}, job, out.now, out.now + 800, pair_key(1, i));
      }
    }
    return out.next_batch();
  };
}

/// A conditional node that loops, beside a thread that launches kernels. The records of a loop's
/// body name no launch.
inline source graph_loops(std::uint32_t turns) {
  auto program = std::make_shared<record_writer>();
  const record_writer::work job = program->kernel("node");
  program->note(graph_created_note{1});
  for (const std::uint32_t node : {0U, 1U}) program->note(node_created_note{pair_key(1, node)});
  return [=] {
    record_writer& out = *program;
    for (std::uint32_t replay = 0; replay < batch_size / 2 / turns; ++replay) {
      out.thread = 0;
      const std::uint32_t id =
          out.submit({}, enter_note::submits | enter_note::kernels, launch_time, 1);
      out.thread = 1;
      for (std::uint32_t i = 0; i < turns; ++i) {
        out.ran(i == 0 ? id : 0, {}, job, out.now, out.now + 800, pair_key(1, i == 0 ? 0 : 1));
        out.launch({2}, job, out.now + 4 * us, out.now + 5 * us);
      }
    }
    return out.next_batch();
  };
}

/// Scopes with a kernel name each. Every second one waits on an event for the one before it.
inline source chained_scopes(std::uint32_t scopes) {
  auto program = std::make_shared<record_writer>();
  std::vector<record_writer::work> kernels;
  for (std::uint32_t i = 0; i < std::min(scopes, limit::kernel_names); ++i) {
    kernels.push_back(program->kernel("kernel " + std::to_string(i)));
  }
  return [=, count = std::uint32_t{0}]() mutable {
    record_writer& out = *program;
    for (std::uint32_t i = 0; i < batch_size / 2; ++i, ++count) {
      const bool waits = count % 2 == 1;
      const stream own{waits ? 2U : 1U};
      const record_writer::work job = kernels[count % scopes % kernels.size()];
      const nanoseconds turn = count / 2 * (200 * us);
      out.now = turn + (waits ? 10 * us : 0);
      out.open("scope " + std::to_string(count % scopes));
      out.launch(own, job, out.now + 10 * us, out.now + 15 * us);
      if (waits) out.order({1}, own);
      out.launch(own, job, turn + (waits ? 102 : 17) * us, turn + (waits ? 105 : 100) * us);
      out.close();
    }
    return out.next_batch();
  };
}

inline source empty_scopes() {
  return [program = std::make_shared<record_writer>()] {
    for (std::uint32_t i = 0; i < batch_size; ++i) {
      program->open("empty");
      program->close();
    }
    return program->next_batch();
  };
}

/// Moves a batch to a later lap of its recording, where nothing is defined again.
inline void shift(batch& moved, nanoseconds by, std::uint32_t ids) {
  const auto later = [by](nanoseconds& time) { time += time > 0 && time < never ? by : 0; };
  moved.texts.clear();
  moved.sites.clear();
  moved.works.clear();
  later(moved.now);
  later(moved.delivered);
  for (delayed_thread& hold : moved.holds) later(hold.since);
  for (note& event : moved.notes) {
    later(event.time);
    if (event.kind == note_kind::enter) {
      enter_note entered = event.enter();
      entered.correlation += ids;
      event = {event.time, event.thread, entered};
    } else if (event.kind == note_kind::blocked) {
      blocked_note blocked = event.blocked();
      blocked.began += by;
      event = {event.time, event.thread, blocked};
    } else if (event.kind == note_kind::close) {
      close_note closed = event.close();
      closed.flags &= static_cast<std::uint8_t>(~close_note::ticket);
      event = {event.time, event.thread, closed};
    }
  }
  for (operation_record& op : moved.operations) {
    later(op.start);
    later(op.end);
    if (op.correlation != 0) op.correlation += ids;
  }
}

inline source recording(const std::string& path) {
  recorded real = read_recording(path);
  std::vector<batch>& batches = real.batches;
  bool has_work = false;
  for (batch& next : batches) {
    has_work |= !next.operations.empty();
    next.delivered = std::min(next.delivered, next.now);
    const auto resets = [](const note& event) { return event.kind == note_kind::reset; };
    next.notes.erase(std::remove_if(next.notes.begin(), next.notes.end(), resets),
                     next.notes.end());
  }
  if (!has_work) throw std::runtime_error{path + " has no operations"};
  const nanoseconds lap = batches.back().now - real.run.start + 1 * ms;
  return [=, at = std::size_t{0}]() mutable {
    batch& next = batches[at++ % batches.size()];
    if (at > batches.size()) shift(next, lap, 1000003);
    return next;
  };
}

inline std::vector<load> synthetic_loads() {
  const auto of = [](shape form) { return [form] { return launches(form); }; };
  return {{"no scope", of({})},
          {"one open scope", of({1, 0, 1, 1})},
          {"a scope each", of({1, 1})},
          {"a scope each, 10 x the operations", of({1, 1}), 10},
          {"a scope each, inside three more", of({1, 1, 1, 3})},
          {"a scope each, 1,000 queued", of({1, 1, 1, 0, 1, true})},
          {"a scope each, 8 threads", of({8, 1, 8})},
          {"a scope each, 4 at a time", of({4, 1, 1, 0, 4})},
          {"a scope each, 40 at a time", of({40, 1, 1, 0, 40})},
          {"512 streams, 128 at a time", [] { return crowded_device(512, false); }},
          {"512 streams, 128, a scope each", [] { return crowded_device(512, true); }},
          {"4,096 streams, 1,024 at a time", [] { return crowded_device(4096, false); }},
          {"4,096 streams, 1,024, a scope each", [] { return crowded_device(4096, true); }},
          {"10 threads that adopt", [] { return adopting_threads(10); }},
          {"4,000 threads that adopt", [] { return adopting_threads(4000); }},
          {"200 child graphs", [] { return child_graphs(200); }},
          {"20,000 child graphs", [] { return child_graphs(20000); }},
          {"graph of 50 branches", [] { return wide_graph(50); }},
          {"graph of 5,000 branches", [] { return wide_graph(5000); }},
          {"a new stream each", short_lived_streams},
          {"10 streams", of({10, 1})},
          {"100 streams", of({100, 1})},
          {"100 scopes", of({1, 100})},
          {"1,000 scopes", of({1, 1000})},
          {"1,600 scopes with event waits", [] { return chained_scopes(1600); }},
          {"16,000 scopes with event waits", [] { return chained_scopes(16000); }},
          {"graph of 200 nodes, 20 scopes", graph_replays},
          {"graph loop of 100 turns, and kernels", [] { return graph_loops(100); }},
          {"graph loop of 4 turns, and kernels", [] { return graph_loops(4); }},
          {"empty scopes", empty_scopes}};
}

}  // namespace sim
