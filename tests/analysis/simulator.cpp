#include "simulator.hpp"

#include "simulated_gpus.hpp"

namespace sim {
namespace {

struct task {
  std::string name;
  bool kernel;
  record_writer::work work;
};

struct node {
  std::vector<std::size_t> scopes;  ///< of its graph, from the outermost inwards
  std::vector<std::uint32_t> after;
  const task* does;  ///< null for an empty node
};

struct executable {
  std::uint32_t id = 0, device = 0;
  std::vector<std::string> scopes;
  std::vector<node> nodes;
};

struct frame {
  std::size_t call;
  std::size_t adopted;  ///< the call that the token named, or `unscoped` for a scope
};

class program {
 public:
  explicit program(std::uint64_t seed) : rng_{seed}, notes_waits_{seed % 2 == 1} {
    stacks_.resize(1 + rng_.below(4U));
    tasks_.resize(1 + rng_.below(2U));
    for (std::uint32_t device = 0; device < tasks_.size(); ++device) {
      tasks_[device] = {{"small", true, out_.kernel("small", 1000, device)},
                        {"other", true, out_.kernel("other", 2000, device)},
                        {"full", true, out_.kernel("full", full_device, device)},
                        {"HtoD", false, out_.copy("HtoD", 4096, device)},
                        {"memset", false, out_.copy("memset", 64, device)}};
      streams_.push_back({1, device, leave_note::legacy});
      for (std::uint32_t id = 2, last = 2 + rng_.below(5U); id <= last; ++id) {
        streams_.push_back({id, device, rng_.one_in(3) ? leave_note::blocking : std::uint8_t{0}});
      }
    }
    if (rng_.one_in(3)) out_.correlation = UINT32_MAX - 100;
    resets_ = rng_.one_in(3);
    pauses_allowed_ = rng_.one_in(3);
  }

  void make_plain(const std::string& twice_as_fast) {
    stacks_.resize(1);
    notes_waits_ = true;
    resets_ = pauses_allowed_ = false;
    host_speed_ = 10;
    gpu_.twice_as_fast = twice_as_fast;
  }

  simulation run(int steps) {
    for (int i = 0; i < steps; ++i) step();
    if (pauses_ % 2 == 1) toggle_pause();
    for (out_.thread = 0; out_.thread < stacks_.size(); ++out_.thread) {
      while (!stack().empty()) close();
    }
    truth_.records = out_.next_batch();
    truth_.end = out_.now;
    return std::move(truth_);
  }

 private:
  void step() {
    out_.thread = static_cast<std::uint16_t>(rng_.below(stacks_.size()));
    out_.now += rng_.below(rng_.one_in(100) ? 25 * ms
                           : rng_.one_in(4) ? 500 * us
                                            : 5 * us) /
                host_speed_;
    const int roll = rng_.below(200);
    if (roll < 80) return launch(rng_.pick(streams_));
    if (roll < 120) return stack().size() < 4 ? open() : close();
    if (roll < 165) return stack().empty() ? open() : close();
    if (roll < 170) return adopt();
    if (roll < 180) return launch_after_event();
    if (roll < 190) return replay();
    if (roll < 194) return edit_graphs();
    if (roll < 196) synchronize();
    if (roll == 196 && resets_) reset();
    if (roll > 196 && pauses_allowed_) toggle_pause();
  }

  std::vector<frame>& stack() { return stacks_[out_.thread]; }
  std::size_t top() { return stack().empty() ? unscoped : stack().back().call; }
  std::string any_name() { return {static_cast<char>('a' + rng_.below(2))}; }

  std::string top_path() { return top() == unscoped ? "" : truth_.calls[top()].path; }

  void changed_scope() {
    truth_.scope_changes.push_back(
        {out_.now, out_.thread, captured_paths_.empty() ? top_path() : captured_paths_.back()});
  }

  void synchronize() {
    const nanoseconds from = std::exchange(out_.now, std::max(out_.now, gpu_.idle_at));
    if (!notes_waits_ || from == out_.now) return;
    truth_.stalls.push_back({from, out_.now, out_.thread, "cudaDeviceSynchronize"});
    out_.blocked("cudaDeviceSynchronize", from);
  }

  std::size_t add_call(std::size_t parent, const std::string& name) {
    const std::string path = parent == unscoped ? name : truth_.calls[parent].path + '/' + name;
    truth_.calls.push_back({parent, path, out_.now});
    truth_.calls.back().pauses_at_open = truth_.calls.back().pauses_at_close = pauses_;
    return truth_.calls.size() - 1;
  }

  void open() {
    const std::string name = any_name();
    stack().push_back({add_call(top(), name), unscoped});
    changed_scope();
    out_.open(name);
    const auto adoption = [](const frame& each) { return each.adopted != unscoped; };
    if (std::none_of(stack().begin(), stack().end(), adoption)) {
      if (tokens_.size() == 4) tokens_.erase(tokens_.begin());
      tokens_.emplace_back(out_.current(), top());
    }
  }

  void close() {
    const frame ended = stack().back();
    stack().pop_back();
    changed_scope();
    if (ended.adopted != unscoped) return static_cast<void>(out_.close());
    true_call& call = truth_.calls[ended.call];
    call.closed = out_.now;
    call.pauses_at_close = pauses_;
    const bool ticket = rng_.one_in(3);
    const std::uint64_t id = out_.close(ticket ? close_note::ticket : 0);
    if (ticket) call.ticket = id;
  }

  void adopt() {
    if (tokens_.empty() || stack().size() >= 4) return;
    const auto [token, call] = rng_.pick(tokens_);
    std::size_t target = unscoped;
    for (const std::vector<frame>& frames : stacks_) {
      for (const frame& each : frames) target = each.adopted == call ? each.call : target;
    }
    stack().push_back({target != unscoped ? target : open_or_stand_in(call), call});
    changed_scope();
    out_.adopt(token);
  }

  std::size_t open_or_stand_in(std::size_t call) {
    if (call == unscoped || truth_.calls[call].closed == never) return call;
    const std::string name{truth_.calls[call].path.back()};
    const std::size_t made = add_call(open_or_stand_in(truth_.calls[call].parent), name);
    truth_.calls[made].counted = false;
    return made;
  }

  void reset() {
    truth_.last_reset = out_.now;
    for (const std::vector<frame>& frames : stacks_) {
      for (const frame& each : frames) {
        for (auto i = each.call; i != unscoped; i = truth_.calls[i].parent) {
          true_call& call = truth_.calls[i];
          call.since = out_.now;
          if (call.pauses_at_first_open < 0) call.pauses_at_first_open = call.pauses_at_open;
          if (call.closed == never) call.pauses_at_open = pauses_;
        }
      }
    }
    out_.note(reset_note{});
  }

  /// What ran in a pause is unknown, so nothing after it could be explained if it still ran.
  void toggle_pause() {
    if (++pauses_ % 2 == 0) out_.now = std::max(out_.now, gpu_.idle_at);
    out_.note(pauses_ % 2 == 0 ? note_item{resume_note{}} : pause_note{});
  }

  true_operation begin_launch(stream into, std::uint32_t graph, bool kernels) {
    true_operation op{};
    op.call = top();
    op.where = into;
    op.pauses = pauses_;
    op.thread = out_.thread;
    op.launched = out_.now;
    op.returned = out_.now + launch_time;
    op.ready = gpu_.free_at(into);
    if (!kernels) truth_.stalls.push_back({op.launched, op.returned, op.thread, "cuLaunchKernel"});
    // CUPTI skips the id 0 when its ids wrap.
    if (out_.correlation == UINT32_MAX) out_.correlation = 0;
    out_.submit(into, kernels ? enter_note::submits | enter_note::kernels : enter_note::submits,
                launch_time, graph);
    return op;
  }

  void execute(true_operation& op, const task& what, stream into, std::uint64_t node_id) {
    op.name = what.name;
    op.kernel = what.kernel;
    op.fills_device = what.work.size == full_device;
    op.in_graph = node_id != 0;
    op.bytes = what.work.size;
    gpu_.run(op, into, node_id == 0 && what.kernel && rng_.one_in(8));
    out_.ran(out_.correlation, op.where, what.work, op.start, op.end, node_id);
    if (pauses_ % 2 == 0) truth_.operations.push_back(op);
  }

  void launch(stream into) {
    const task& what = rng_.pick(tasks_[into.device]);
    true_operation op = begin_launch(into, 0, what.kernel);
    execute(op, what, into, 0);
  }

  void launch_after_event() {
    stream first = rng_.pick(streams_);
    const stream last = rng_.pick(streams_);
    const nanoseconds until = gpu_.tail(first);
    if (rng_.one_in(3)) {
      const stream relay{1000 + ++relays_};
      out_.order(std::exchange(first, relay), relay);
    }
    out_.order(first, last);
    gpu_.wait(last, until);
    launch(last);
  }

  void edit_graphs() {
    if (pauses_ % 2 == 1) return;
    if (graphs_.size() == 3) {
      out_.note(graph_destroyed_note{graphs_.front().id});
      graphs_.erase(graphs_.begin());
    }
    if (!graphs_.empty() && rng_.one_in(3)) {
      executable& updated = rng_.pick(graphs_);
      const std::uint32_t source = capture(updated);
      out_.note(graph_updated_note{updated.id, source});
      return out_.note(graph_destroyed_note{source});
    }
    executable& made = graphs_.emplace_back();
    made.device = rng_.pick(streams_).device;
    for (std::uint32_t i = 0, count = 1 + rng_.below(7U); i < count; ++i) {
      made.nodes.push_back({{}, {}, rng_.one_in(6) ? nullptr : &rng_.pick(tasks_[made.device])});
      for (std::uint32_t earlier = 0; earlier < i; ++earlier) {
        if (rng_.one_in(2)) made.nodes.back().after.push_back(earlier);
      }
    }
    made.id = capture(made);
    do clone(made);  // the last clone is the executable graph
    while (rng_.one_in(3));
  }

  void note_edges(std::uint32_t graph, std::uint32_t index, const node& added) {
    for (const std::uint32_t earlier : added.after) {
      out_.note(edge_note{pair_key(graph, index), pair_key(graph, earlier)});
    }
  }

  void open_captured(const std::string& name) {
    const std::string outer = captured_paths_.empty() ? top_path() : captured_paths_.back();
    captured_paths_.push_back(outer.empty() ? name : outer + '/' + name);
    changed_scope();
    out_.open(name);
  }

  void close_captured() {
    captured_paths_.pop_back();
    changed_scope();
    out_.close();
  }

  /// Captures the nodes under new scopes, and returns the graph.
  std::uint32_t capture(executable& shape) {
    const std::uint32_t id = ++graph_ids_;
    out_.note(capture_begin_note{});
    out_.note(graph_created_note{id});
    std::vector<std::size_t> open;
    for (std::uint32_t i = 0; i < shape.nodes.size(); ++i) {
      for (; !open.empty() && rng_.one_in(2); open.pop_back()) close_captured();
      while (open.size() < 2 && rng_.one_in(2)) {
        open.push_back(shape.scopes.size());
        open_captured(shape.scopes.emplace_back(any_name()));
      }
      shape.nodes[i].scopes = open;
      out_.note(enter_note{0, out_.text("cuLaunchKernel"), ++out_.correlation,
                           enter_note::submits | enter_note::kernels});
      out_.note(node_created_note{pair_key(id, i)});
      note_edges(id, i, shape.nodes[i]);
      out_.note(leave_note{0, 0, leave_note::nothing});
    }
    for (; !open.empty(); open.pop_back()) close_captured();
    out_.note(capture_end_note{});
    return id;
  }

  void clone(executable& graph) {
    const std::uint32_t original = std::exchange(graph.id, ++graph_ids_);
    out_.note(graph_created_note{graph.id});
    for (std::uint32_t i = 0; i < graph.nodes.size(); ++i) {
      out_.note(node_cloned_note{pair_key(graph.id, i), pair_key(original, i)});
      note_edges(graph.id, i, graph.nodes[i]);
    }
    out_.note(graph_destroyed_note{original});
  }

  void replay() {
    if (graphs_.empty()) return;
    const executable& graph = rng_.pick(graphs_);
    const stream into = rng_.pick(streams_);
    if (into.device != graph.device) return;
    const true_operation common = begin_launch(into, graph.id, true);
    std::map<std::size_t, std::size_t> calls;
    std::vector<nanoseconds> ends;
    for (const node& each : graph.nodes) {
      true_operation op = common;
      for (const std::uint32_t earlier : each.after) op.ready = std::max(op.ready, ends[earlier]);
      op.end = op.ready;
      if (each.does != nullptr) {
        for (const std::size_t scope : each.scopes) {
          if (calls.count(scope) == 0) calls[scope] = add_replay(op, graph.scopes[scope]);
          op.call = calls[scope];
        }
        if (rng_.one_in(2)) op.where = {100 + rng_.below(2U), into.device};
        execute(op, *each.does, into, pair_key(graph.id, size32(ends)));
      }
      ends.push_back(op.end);
    }
  }

  std::size_t add_replay(const true_operation& op, const std::string& name) {
    const std::size_t made = add_call(op.call, name);
    truth_.calls[made].opened = truth_.calls[made].closed = op.launched;
    truth_.calls[made].replayed = true;
    return made;
  }

  random_source rng_;
  bool notes_waits_;
  record_writer out_;
  simulated_gpus gpu_{rng_};
  simulation truth_;
  std::vector<std::vector<frame>> stacks_;
  std::vector<std::vector<task>> tasks_;  ///< by device
  std::vector<stream> streams_;
  std::vector<std::pair<position, std::size_t>> tokens_;
  std::vector<executable> graphs_;
  std::vector<std::string> captured_paths_;
  std::uint32_t graph_ids_ = 0, relays_ = 0;
  int pauses_ = 0, host_speed_ = 1;
  bool resets_ = false, pauses_allowed_ = false;
};

}  // namespace

simulation simulate(std::uint64_t seed, int steps) { return program{seed}.run(steps); }

simulation simulate_plainly(std::uint64_t seed, int steps, const std::string& twice_as_fast) {
  program plain{seed};
  plain.make_plain(twice_as_fast);
  return plain.run(steps);
}

}  // namespace sim
