// Gives scopes and kernels their time on the critical path, and their gain if twice as fast.
#pragma once

#include <algorithm>

#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL

/// How long the run would have taken from its first operation to its last without busytime.
BUSYTIME_COLD std::optional<duration> untraced_run(const report& result, const run_model& model) {
  if (model.input.ops.empty()) return std::nullopt;
  duration window{}, busy{};
  double operations = 0;
  for (const device_row& device : result.devices) {
    if (!device.account) continue;
    window = std::max(window, device.account->window);
    busy = std::max(busy, device.account->window - device.account->idle);
    operations += static_cast<double>(device.operations);
  }
  const duration cost = to_duration(model.input.span - model.length) * operations /
                        static_cast<double>(model.input.ops.size());
  return std::clamp(window - cost, busy, std::max(window, busy));
}

class what_if_builder {
 public:
  BUSYTIME_COLD what_if_builder(report& result, const run_model& model)
      : result_{result}, model_{model}, known_{model.names.known} {}

  BUSYTIME_COLD void fill() {
    if (!result_.untraced || model_.length <= 0) return;
    add_up();
    for (scope_row& row : result_.scopes) {
      const std::uint32_t index = model_.names.row_of(row.path);
      if (index != none) add_part({&row.what_if, &row, nullptr}, rows_[index], output::ms(row.sum));
    }
    for (kernel_row& kernel : result_.kernels) {
      times sum;
      for (const std::uint32_t work : model_.names.works_of(kernel)) sum.add(works_[work]);
      add_part({&kernel.what_if, nullptr, &kernel}, sum, kernel.sum.count());
    }
    // The replays of one report take a bounded time, and go to what can gain most.
    std::size_t steps = result_.interval ? 200000 : 1000000;
    for (const std::size_t index : largest_first(critical_)) {
      replay(parts_[index]);
      if (steps < 2 * cost_of_replay()) break;
      steps -= cost_of_replay();
    }
  }

 private:
  struct times {
    nanoseconds critical = 0, ran = 0;
    bool is_there = false;

    void add(const times& more) {
      critical += more.critical;
      ran += more.ran;
      is_there |= more.is_there;
    }
  };
  struct part {
    std::optional<what_if_figures>* into;
    const scope_row* row;
    const kernel_row* kernel;
    double scale = 1;  ///< from the stretch to the run
  };

  [[nodiscard]] std::size_t cost_of_replay() const {
    return model_.steps().size() + known_.rows.size() + known_.works.size();
  }

  BUSYTIME_COLD void add_up() {
    rows_.resize(known_.rows.size());
    works_.resize(known_.works.size());
    for (const model_step& step : model_.steps()) rows_[step.row].is_there = true;
    for (const run_stretch::item& op : model_.input.ops) {
      rows_[op.row].add({0, op.end - op.start, true});
      works_[op.work].add({0, op.end - op.start, true});
    }
    for (const std::uint32_t index : model_.critical_path) {
      const model_step& step = model_.steps()[index];
      rows_[step.row].critical += step.length;
      if (step.work != none) works_[step.work].critical += step.length;
    }
    for (std::size_t i = rows_.size(); --i > 0;) {
      if (known_.rows[i].parent != catalog::root) rows_[known_.rows[i].parent].add(rows_[i]);
    }
  }

  BUSYTIME_COLD void add_part(part added, const times& in_stretch, double in_run) {
    if (!in_stretch.is_there) return;
    const double run = result_.untraced->count();
    if (!model_.is_whole) {
      // What the stretch has too little of to stand for all of it is scaled like the run.
      const double usual = run / output::ms(model_.length);
      added.scale = in_stretch.ran > in_stretch.critical / 2 && in_run > 0
                        ? in_run / output::ms(in_stretch.ran)
                        : usual;
    }
    const double critical = output::ms(in_stretch.critical);
    if (critical * added.scale > run) added.scale = run / critical;
    what_if_figures& made = added.into->emplace();
    made.critical = duration{critical * added.scale};
    // The critical path stays as long as it is, whatever else gets shorter.
    if (in_stretch.critical == 0) {
      made.gain = duration{};
      return;
    }
    parts_.push_back(added);
    critical_.push_back(made.critical.count());
  }

  BUSYTIME_COLD void replay(const part& of) const {
    model_change twice_as_fast{0, 0.5};
    if (of.row != nullptr) {
      twice_as_fast.rows = model_.names.rows_within(of.row->path);
      twice_as_fast.host_too = true;
    } else {
      model_.names.select(model_.names.works_of(*of.kernel), twice_as_fast.works);
    }
    (*of.into)->gain = to_duration(model_.gain(twice_as_fast)) * of.scale;
  }

  report& result_;
  const run_model& model_;
  const catalog& known_;
  vector<times> rows_, works_;
  vector<part> parts_;
  vector<double> critical_;
};

BUSYTIME_END_DETAIL
