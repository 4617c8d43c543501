// Puts the operations and the calls of a stretch into one order of steps, in which each comes after
// those that it waits for.
#pragma once

#include <algorithm>

#include "../../../base/sorting.hpp"
#include "device_steps.hpp"
#include "host_steps.hpp"

BUSYTIME_BEGIN_DETAIL

/// The part of a stretch that a model replays.
struct model_input {
  vector<run_stretch::item> ops;           ///< with their current rows
  sparse_totals<run_stretch::entry> idle;  ///< what the devices lost in it, by cause and call
  vector<work_traits> works;               ///< of those that it has
  nanoseconds span = 0;  ///< as it was recorded, without breaks and waits for input
};

class model_builder {
 public:
  model_builder(const catalog& names, const run_record& run, model_input& input, step_list& into)
      : names_{names}, run_{run}, in_{input}, into_{into} {}

  /// Leaves out what was launched before `since`.
  BUSYTIME_COLD void build(const run_stretch& recorded, nanoseconds since) {
    in_.works.resize(names_.works.size());
    vector<bool> known(names_.works.size());
    const run_stretch::entry* next = recorded.entries.begin();
    for (const run_stretch::item& op : recorded.items) {
      next += op.entries;
      if (op.launched < since) continue;
      if (!std::exchange(known[op.work], true))
        in_.works[op.work] = {names_.works[op.work], names_};
      read(op, next - op.entries, next);
    }
    in_.span += era_end_ - era_start_;
    add_stalls();
    measure_pace();
    for (launch& each : launches_) add_calls_of(each);
    std::sort(order_.begin(), order_.end());
    find_sleeps();
    add_steps();
  }

 private:
  struct launch {
    std::uint32_t op, era;  ///< its first
    nanoseconds lead;
    std::uint32_t operations = 0, text = none, step = none;
    nanoseconds submitted = 0;
  };
  struct event {
    enum class type : std::uint8_t { scope, call, end };
    type what;
    std::uint32_t index;  ///< of a row, a call or an operation
    std::uint32_t owner;  ///< the scope's thread, or a launch
  };

  void add_event(nanoseconds time, const event& added) {
    order_.push_back({time, size32(events_)});
    events_.push_back(added);
  }

  void add_call(const host_call& call, std::uint32_t owner = none) {
    const bool waits = call.what == host_call::type::wait || call.what == host_call::type::freeing;
    add_event(waits ? call.to - 1 : call.from, {event::type::call, size32(calls_), owner});
    calls_.push_back(call);
  }

  static std::uint64_t key_of(nanoseconds launched, std::uint16_t thread) {
    return static_cast<std::uint64_t>(launched) * golden_ratio + thread;
  }

  void read(const run_stretch::item& op, const run_stretch::entry* first,
            const run_stretch::entry* last) {
    // The two clocks disagree a little, and a wait must come after the work that it waited for.
    constexpr nanoseconds skew = 5 * microsecond;
    const bool begins_era = op.after_break || in_.ops.empty();
    if (begins_era) {
      ++era_;
      in_.span += era_end_ - era_start_;
      lead_ = std::max<nanoseconds>(op.start - op.returned - 10 * microsecond, 0);
      first_start_ = op.start;
      era_start_ = op.launched + lead_;
      era_end_ = op.end;
    }
    era_start_ = std::min(era_start_, op.launched + lead_);
    era_end_ = std::max(era_end_, op.end);
    std::uint32_t owner = by_time_.get(key_of(op.launched, op.thread));
    if (owner == none) {
      by_time_.set(key_of(op.launched, op.thread), owner = size32(launches_));
      launches_.push_back({size32(in_.ops), era_, op.launched < first_start_ ? lead_ : 0});
    }
    ++launches_[owner].operations;
    add_event(std::max(op.launched + 1, op.end - skew), {event::type::end, size32(in_.ops), owner});
    in_.ops.push_back(op);
    in_.ops.back().row = names_.current_row(op.row);
    const bool is_first = thread_eras_.set(op.thread, era_) != era_;
    for (; first != last; ++first) {
      if (first->what == run_stretch::entry::type::scope) {
        add_event(first->from, {event::type::scope, names_.current_row(first->name), op.thread});
      } else if (first->what != run_stretch::entry::type::call) {
        if (!begins_era) add_idle(*first);  // the gap before an era is not replayed
      } else if (!is_first || first->from >= op.launched) {
        stalls_.push_back({*first, era_, op.thread});
      }
    }
  }

  void add_idle(const run_stretch::entry& lost) {
    const std::uint32_t kind =
        static_cast<std::uint32_t>(lost.what) << 8U | static_cast<std::uint32_t>(lost.cause);
    run_stretch::entry& sum = in_.idle[pair_key(kind, lost.name)];
    const nanoseconds before = sum.to;
    sum = lost;
    sum.to += before;
  }

  host_call::type type_of(std::uint32_t text) {
    if (text == stall_log::module_loading) return host_call::type::loading;
    if (types_.get(text) == none) {
      const std::string& name = names_.texts[text];
      const host_call::type found =
          name == "cudaFree" || name == "cudaFreeHost"            ? host_call::type::freeing
          : contains(name, "Synchronize") || name == "cudaMemcpy" ? host_call::type::wait
          : allocates(name)                                       ? host_call::type::allocation
          : contains(name, "LaunchHostFunc")                      ? host_call::type::host_function
          : contains_any(name, {"Launch", "Memcpy", "Memset"})    ? host_call::type::launch
          : name == "context creation"                            ? host_call::type::loading
                                                                  : host_call::type::other;
      types_.set(text, static_cast<std::uint32_t>(found));
    }
    return static_cast<host_call::type>(types_.get(text));
  }

  /// A slow launch is among the stalls too, which gives its name.
  void add_stalls() {
    for (const stall& each : stalls_) {
      const run_stretch::entry& call = each.call;
      const std::uint32_t owner = by_time_.get(key_of(call.from, each.thread));
      if (owner != none) {
        launches_[owner].text = call.name;
        continue;
      }
      const host_call::type what = type_of(call.name);
      // The work of this launch lies outside the stretch, and it may have waited for room.
      const bool launches =
          what == host_call::type::launch || what == host_call::type::host_function;
      const nanoseconds own_until = launches ? call.to : call.own_until;
      add_call({call.from, call.to, std::max(own_until, call.from) - call.from, catalog::root,
                each.era, each.thread, what});
    }
  }

  void measure_pace() {
    vector<std::uint64_t> lengths;  // a type that the engine sorts anyway, which compiles faster
    for (const launch& each : launches_) {
      const run_stretch::item& op = in_.ops[each.op];
      if (!op.in_graph && in_.works[op.work].is_kernel && !tracing_cost::is_far_ahead(op))
        lengths.push_back(static_cast<std::uint64_t>(op.returned - op.launched));
    }
    // All the kernels of a JAX program may be in graphs.
    for (const host_call& call : calls_) {
      if (call.what == host_call::type::host_function)
        lengths.push_back(static_cast<std::uint64_t>(call.to - call.from));
    }
    cost_.measure_pace(lengths);
  }

  void add_calls_of(launch& made) {
    const run_stretch::item& op = in_.ops[made.op];
    const work_traits& work = in_.works[op.work];
    const host_call::type named = made.text != none ? type_of(made.text) : host_call::type::launch;
    const bool is_slow = op.returned - op.launched > idle_explainer::brief_gap;
    const bool blocks = !op.in_graph && (work.uploads || work.downloads) &&
                        ((work.pageable && (work.downloads || is_slow)) ||
                         (named == host_call::type::wait && (is_slow || op.returned >= op.end)));
    host_call call{
        op.launched, op.returned, 0, op.row, made.era, op.thread, host_call::type::launch};
    call.copy = op.in_graph ? 0 : work.remedy_for(op.size);
    call.uploads = work.uploads;
    call.after_sleep = op.after_sleep;
    if (named == host_call::type::loading) {
      call.what = named;
    } else if (blocks) {
      call.to = call.from;
    } else {
      call.cost = cost_.of_launch(op, call.copy);
    }
    made.submitted = std::min(call.to, op.start);
    if (call.to == op.returned) {
      call.to += op.in_stack;
      call.cost += op.in_stack;
    }
    add_call(call, static_cast<std::uint32_t>(&made - launches_.data()));
    if (!blocks || named == host_call::type::loading) return;
    call.to = std::max(op.returned, op.launched + 2);
    call.what = host_call::type::wait;
    call.after_sleep = false;
    add_call(call);
  }

  /// A launch tells of a sleep, which may lie before the calls that lead up to it.
  void find_sleeps() {
    index_map slept;
    for (std::size_t i = order_.size(); i-- > 0;) {
      const event& each = events_[order_[i].index];
      if (each.what != event::type::call) continue;
      host_call& call = calls_[each.index];
      if (each.owner != none || call.what == host_call::type::wait) {
        slept.set(call.thread, call.after_sleep ? 1 : 0);
      }
      call.after_sleep = slept.get(call.thread) == 1;
    }
  }

  void add_steps() {
    host_steps host{into_, cost_, idle_explainer::brief_gap_for(run_.python)};
    device_steps device{in_.ops, in_.works, into_};
    for (const keyed_index& next : order_) {
      const event& each = events_[next.index];
      if (each.what == event::type::scope) {
        host.on_scope(static_cast<std::uint16_t>(each.owner), next.key, each.index);
      } else if (each.what == event::type::end) {
        const launch& made = launches_[each.owner];
        host.on_end(in_.ops[each.index],
                    device.add(each.index, made.step, made.submitted, made.lead));
      } else if (const std::uint32_t step = host.on_call(calls_[each.index]); each.owner != none) {
        launches_[each.owner].step = step;
        host.in_flight += launches_[each.owner].operations;
      }
    }
    in_.span -= host.input;
  }

  struct stall {
    run_stretch::entry call;
    std::uint32_t era;
    std::uint16_t thread;
  };

  const catalog& names_;
  const run_record& run_;
  model_input& in_;
  step_list& into_;
  tracing_cost cost_{names_, run_};
  vector<launch> launches_;
  vector<stall> stalls_;
  vector<host_call> calls_;
  vector<event> events_;
  vector<keyed_index> order_;
  index_map by_time_, types_, thread_eras_;
  std::uint32_t era_ = 0;
  nanoseconds era_start_ = 0, era_end_ = 0, first_start_ = 0, lead_ = 0;
};

BUSYTIME_END_DETAIL
