#include "model.hpp"

#include <algorithm>
#include <set>

namespace sim {
namespace {

using operations = std::vector<const true_operation*>;

template <class Test>
operations those_of(const operations& all, Test test) {
  operations chosen;
  std::copy_if(all.begin(), all.end(), std::back_inserter(chosen),
               [&](const true_operation* op) { return test(*op); });
  return chosen;
}

operations launched_since(const simulation& run, nanoseconds time) {
  operations chosen;
  for (const true_operation& op : run.operations) {
    if (op.launched >= time) chosen.push_back(&op);
  }
  return chosen;
}

bool runs_at(const true_operation& op, nanoseconds time) {
  return op.start <= time && time < op.end;
}

bool any_runs_at(const operations& ops, nanoseconds time) {
  return std::any_of(ops.begin(), ops.end(), [&](auto* op) { return runs_at(*op, time); });
}

/// For how much of [from, to) `holds` is true; it may change only where one of `ops` starts or
/// ends.
template <class Test>
nanoseconds time_while(const operations& ops, nanoseconds from, nanoseconds to, Test holds) {
  std::set<nanoseconds> cuts{to};
  for (const true_operation* op : ops) {
    cuts.insert({std::clamp(op->start, from, to), std::clamp(op->end, from, to)});
  }
  nanoseconds total = 0;
  for (const nanoseconds cut : cuts) {
    if (holds(from)) total += cut - from;
    from = cut;
  }
  return total;
}

nanoseconds union_of(const operations& ops, nanoseconds from = 0, nanoseconds to = never) {
  return time_while(ops, from, to, [&](nanoseconds time) { return any_runs_at(ops, time); });
}

/// Ties in the start go to the earlier launch.
bool starts_before(const true_operation& a, const true_operation& b) {
  return std::tie(a.start, a.launched, a.end) < std::tie(b.start, b.launched, b.end);
}

/// When the gap before `op` began; its start if there is none, or if a pause lies in it.
nanoseconds gap_start(const operations& ops, const true_operation& op) {
  nanoseconds last_end = 0;
  int pauses = -1;
  for (const true_operation* earlier : ops) {
    if (!starts_before(*earlier, op)) continue;
    last_end = std::max(last_end, earlier->end);
    pauses = std::max(pauses, earlier->pauses);
  }
  return pauses < op.pauses ? op.start : std::min(last_end, op.start);
}

void add_coverage(true_coverage& into, const operations& ops) {
  into.operations += ops.size();
  into.busy += union_of(ops);
  for (const true_operation* op : ops) {
    into.sum += op->end - op->start;
    into.gaps += op->start - gap_start(ops, *op);
  }
}

void add_wait(true_waits& into, const operations& all, const true_operation& op, nanoseconds from) {
  if (from >= op.start) return;
  const nanoseconds launched = std::clamp(op.returned, from, op.start);
  const nanoseconds ready = std::clamp(op.ready, launched, op.start);
  const operations rivals = those_of(all, [&](const true_operation& other) {
    return other.end > ready && other.start < op.start && other.excludes(op);
  });
  into.total += op.start - from;
  into.host += launched - from;
  into.dependency += ready - launched;
  into.crowded += union_of(rivals, ready, op.start);
  into.held_up += op.held_up;
  ++into.count;
}

void add_work(true_figures& into, const operations& ops) {
  add_coverage(into.all, ops);
  std::map<std::pair<int, std::uint32_t>, operations> by_stream;
  std::map<int, operations> by_device;
  for (const true_operation* op : ops) {
    const auto device = static_cast<int>(op->where.device);
    by_stream[{device, op->where.id}].push_back(op);
    by_device[device].push_back(op);
    into.works[op->name].durations.push_back(op->end - op->start);
    into.works[op->name].bytes += op->bytes;
  }
  for (const auto& [key, part] : by_stream) add_coverage(into.streams[key], part);
  for (const auto& [key, part] : by_device) add_coverage(into.devices[key], part);
}

bool belongs_to(const simulation& run, const true_operation& op, std::size_t call) {
  std::size_t owner = op.call;
  while (owner != unscoped && owner != call) owner = run.calls[owner].parent;
  return owner == call;
}

nanoseconds shared_time(const operations& own, const operations& others) {
  const operations near = those_of(others, [&](const true_operation& other) {
    return other.kernel && std::any_of(own.begin(), own.end(), [&](auto* op) {
             return op->start < other.end && other.start < op->end;
           });
  });
  operations both = own;
  both.insert(both.end(), near.begin(), near.end());
  return time_while(both, 0, never, [&](nanoseconds time) {
    for (const true_operation* op : own) {
      if (!runs_at(*op, time)) continue;
      for (const true_operation* other : near) {
        if (runs_at(*other, time) && other->where.device == op->where.device) return true;
      }
    }
    return false;
  });
}

/// Adds the call's work from `since` on, and returns its busy time.
nanoseconds add_call(true_figures& into, const simulation& run, std::size_t call,
                     nanoseconds since) {
  const operations all = launched_since(run, 0);
  const auto is_own = [&](const true_operation& op) { return belongs_to(run, op, call); };
  const operations own = those_of(launched_since(run, since), is_own);
  if (own.empty()) return 0;
  add_work(into, own);
  into.self_busy += union_of(those_of(own, [&](auto& op) { return op.call == call; }));
  into.shared += shared_time(own, those_of(all, [&](auto& op) { return !is_own(op); }));

  const true_operation* first = own[0];
  nanoseconds first_launch = never;
  for (const true_operation* op : own) {
    add_wait(into.gaps, all, *op, gap_start(own, *op));
    if (starts_before(*op, *first)) first = op;
    first_launch = std::min(first_launch, run.calls[call].replayed ? op->returned : op->launched);
  }
  add_wait(into.delay, all, *first, std::min(first_launch, first->start));
  return union_of(own);
}

std::string path_of(const simulation& run, std::size_t call) {
  return call == unscoped ? "" : run.calls[call].path;
}

std::string path_at(const simulation& run, std::uint16_t thread, nanoseconds time) {
  std::string path;
  for (const true_scope_change& change : run.scope_changes) {
    if (change.thread == thread && change.time <= time) path = change.path;
  }
  return path;
}

/// Judges each stretch of the gap before `op` between two events of the run.
void add_idle(true_account& into, const simulation& run, const true_operation& op,
              nanoseconds from) {
  using busytime::idle_cause;
  const nanoseconds overdue = std::max(op.returned, from) + 20 * us;
  std::set<nanoseconds> cuts{op.launched, op.returned, overdue, op.start};
  for (const true_scope_change& change : run.scope_changes) cuts.insert(change.time);
  for (const true_stall& stall : run.stalls) cuts.insert({stall.from, stall.to});
  for (auto cut = cuts.upper_bound(from); from < op.start; from = *cut++) {
    std::tuple<idle_cause, std::string, std::string> key{
        from < overdue ? idle_cause::launch : idle_cause::other, path_of(run, op.call), ""};
    if (from < op.launched) key = {idle_cause::host, path_at(run, op.thread, from), ""};
    for (const true_stall& stall : run.stalls) {
      if (stall.thread != op.thread || from < stall.from || from >= std::min(stall.to, op.returned))
        continue;
      key = {idle_cause::api_call, path_at(run, op.thread, from), stall.call};
    }
    into.idle_by[key] += *cut - from;
    into.idle += *cut - from;
  }
}

}  // namespace

true_account model_account(const simulation& run, std::uint32_t device) {
  const operations ops = those_of(launched_since(run, run.last_reset),
                                  [&](auto& op) { return op.where.device == device; });
  true_account account;
  account.kernels = union_of(those_of(ops, [](auto& op) { return op.kernel; }));
  account.copies = union_of(ops) - account.kernels;
  for (const true_operation* op : ops) add_idle(account, run, *op, gap_start(ops, *op));
  return account;
}

true_figures model_call(const simulation& run, std::size_t call) {
  true_figures figures;
  add_call(figures, run, call, run.calls[call].since);
  return figures;
}

std::map<std::string, true_figures> model_rows(const simulation& run) {
  std::map<std::string, true_figures> rows;
  for (std::size_t i = 0; i < run.calls.size(); ++i) {
    const true_call& call = run.calls[i];
    true_figures& row = rows[call.path];
    const nanoseconds busy = add_call(row, run, i, run.last_reset);
    const bool in_pause =
        call.pauses_at_open % 2 == 1 && call.pauses_at_open == call.pauses_at_close;
    if (!call.counted || call.closed < run.last_reset || (in_pause && busy == 0)) continue;
    ++row.calls;
    row.host += call.closed - std::max(call.opened, run.last_reset);
    row.replayed_calls += call.replayed ? 1 : 0;
    if (in_pause || call.pauses_at_open != call.pauses_at_close) {
      ++row.partial_calls;
    } else {
      row.busy_per_call.push_back(busy);
      nanoseconds end = 0;
      for (const true_operation* op : launched_since(run, run.last_reset)) {
        if (belongs_to(run, *op, i)) end = std::max(end, op->end);
      }
      if (end > 0 && call.opened >= run.last_reset)
        row.latency_per_call.push_back(end - call.opened);
    }
  }
  const operations loose =
      those_of(launched_since(run, run.last_reset), [](auto& op) { return op.call == unscoped; });
  add_work(rows["(unscoped)"], loose);
  rows["(unscoped)"].self_busy = union_of(loose);
  return rows;
}

true_figures model_program(const simulation& run) {
  true_figures figures;
  add_work(figures, launched_since(run, run.last_reset));
  return figures;
}

}  // namespace sim
