// Loads with many streams, threads or graph nodes. Their cost per operation must stay level.
#pragma once

#include <memory>

#include "analysis_source.hpp"

namespace sim {

/// `streams` streams whose kernels take turns on a device that holds a quarter of them. The host is
/// one kernel per stream ahead, so each kernel waits for SMs.
inline source crowded_device(std::uint32_t streams, bool scope_each) {
  auto program = std::make_shared<record_writer>();
  const std::uint32_t running = streams / 4;
  const record_writer::work job = program->kernel("job", full_device / running);
  program->open("outer");
  return [=, count = std::uint32_t{0}]() mutable {
    record_writer& out = *program;
    for (std::uint32_t i = 0; i < batch_size; ++i, ++count) {
      out.now = count * (4 * us) + 1;
      const nanoseconds start = (count + streams) * (4 * us);
      if (scope_each) out.open("kernel");
      out.launch({1 + count % streams}, job, start, start + running * (4 * us) - 1 * us);
      if (scope_each) out.close();
    }
    const nanoseconds delivered = origin + out.now;
    batch made = out.next_batch();
    made.delivered = delivered;
    return made;
  };
}

/// Graphs of many child graphs, each built, replayed once and destroyed.
inline source child_graphs(std::uint32_t children) {
  auto program = std::make_shared<record_writer>();
  const record_writer::work job = program->kernel("node");
  return [=, id = std::uint32_t{0}]() mutable {
    record_writer& out = *program;
    const std::uint32_t parent = ++id;
    out.note(graph_created_note{parent});
    for (std::uint32_t i = 0; i < children; ++i) {
      out.note(graph_created_note{++id});
      out.note(node_created_note{pair_key(id, 0)});
      out.note(node_inlined_note{pair_key(parent, i), pair_key(id, 0)});
      out.note(graph_destroyed_note{id});
    }
    const std::uint32_t launch =
        out.submit({}, enter_note::submits | enter_note::kernels, launch_time, parent);
    for (std::uint32_t i = 0; i < children; ++i, out.now += 1 * us) {
      out.ran(launch, {}, job, out.now, out.now + 800, pair_key(parent, i));
    }
    out.note(graph_destroyed_note{parent});
    return out.next_batch();
  };
}

/// A graph of one root and `width` branches, launched after waiting for an event per branch.
inline source wide_graph(std::uint32_t width) {
  auto program = std::make_shared<record_writer>();
  const record_writer::work job = program->kernel("node");
  program->note(graph_created_note{1});
  for (std::uint32_t i = 0; i <= width; ++i) {
    program->note(node_created_note{pair_key(1, i)});
    if (i > 0) program->note(edge_note{pair_key(1, i), pair_key(1, 0)});
  }
  return [=] {
    record_writer& out = *program;
    for (std::uint32_t i = 0; i < width; ++i) {
      out.launch({2 + i}, job, out.now + 4 * us, out.now + 5 * us);
      out.order({2 + i}, {1});
    }
    const std::uint32_t id =
        out.submit({1}, enter_note::submits | enter_note::kernels, launch_time, 1);
    for (std::uint32_t i = 0; i <= width; ++i, out.now += 1 * us) {
      out.ran(id, {1}, job, out.now, out.now + 800, pair_key(1, i));
    }
    return out.next_batch();
  };
}

/// Streams that are named, used once and destroyed.
inline source short_lived_streams() {
  auto program = std::make_shared<record_writer>();
  const record_writer::work job = program->kernel("job");
  program->open("service");
  return [=, id = std::uint32_t{0}]() mutable {
    record_writer& out = *program;
    for (std::uint32_t i = 0; i < batch_size; ++i, out.now += 10 * us) {
      const stream fresh{++id};
      out.out.stream_names.push_back({fresh.key(), "request"});
      out.launch(fresh, job, out.now + 4 * us, out.now + 5 * us);
      out.note(stream_destroyed_note{fresh.key()});
    }
    return out.next_batch();
  };
}

/// Workers that each have a scope open, and adopt another thread's scope for every kernel.
inline source adopting_threads(std::uint16_t threads) {
  auto program = std::make_shared<record_writer>();
  const record_writer::work job = program->kernel("job");
  for (program->thread = 0; program->thread <= threads; ++program->thread) program->open("thread");
  program->thread = threads;
  return [=, owner = program->current(), count = std::uint32_t{0}]() mutable {
    record_writer& out = *program;
    for (std::uint32_t i = 0; i < batch_size; ++i, ++count) {
      out.thread = static_cast<std::uint16_t>(count % threads);
      out.adopt(owner);
      out.launch({}, job, out.now + 4 * us, out.now + 5 * us);
      out.close();
    }
    return out.next_batch();
  };
}

}  // namespace sim
