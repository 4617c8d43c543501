// Picks the few findings that a report shows.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "../../../report/report.hpp"
#include "copy_rules.hpp"
#include "default_stream_rule.hpp"
#include "device_rules.hpp"
#include "idle_rules.hpp"
#include "kernel_rules.hpp"
#include "scope_rules.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Applies a rule to every row, inner ones first. A row's figures include its children's, so it is
/// named only if they explain less than half, and then in their place. What is left out has its
/// kind cleared.
BUSYTIME_COLD void apply_rule(std::vector<finding>& all, const report& result, const run_facts& run,
                              void (*rule)(finding&, const scope_row&, const yardstick&)) {
  const std::size_t first = all.size();
  for (std::size_t i = result.scopes.size(); i-- > 0;) {
    const scope_row& row = result.scopes[i];
    if (!row.busy || row.path.empty()) continue;
    finding found;
    rule(found, row, yardstick_for(result, run, row));
    if (found.kind.empty()) continue;
    // Rows are in depth-first order, so the descendants' findings are the latest.
    std::size_t inner = all.size();
    duration explained{};
    for (; inner > first && within(all[inner - 1].path, row.path); --inner) {
      if (!all[inner - 1].kind.empty()) explained += all[inner - 1].at_stake;
    }
    if (explained >= found.at_stake / 2) continue;
    for (; inner < all.size(); ++inner) {
      if (all[inner].kind == found.kind) all[inner].kind.clear();
    }
    keep(all, found, &row);
  }
}

/// Whether `other`, which another rule may have made, already tells of the problem in `found`.
BUSYTIME_COLD bool covers(const finding& other, const finding& found) {
  if (!found.kernel.empty()) return other.kernel == found.kernel && other.at_stake > found.at_stake;
  if (!within(other.path, found.path) && !within(found.path, other.path)) return false;
  if (other.kind == found.kind) return other.at_stake > found.at_stake;
  return found.kind == "host_stall" && other.kind == "slow_first_call" &&
         other.at_stake > found.at_stake / 1.5 && other.at_stake < found.at_stake * 1.5;
}

/// Of the findings whose remedies compete for the time in which no kernel runs.
/// The model takes JAX's waits for host work.
BUSYTIME_COLD remedies remedy_of(const finding& found, bool is_jax) {
  if (found.kind == "launch_bound") return remedy::fewer_launches;
  if (found.kind == "synchronization")
    return remedy::no_waits | (is_jax ? remedy::no_host_work : 0);
  if (found.kind == "allocation") return remedy::no_allocation | remedy::no_release;
  if (found.kind == "host_stall") return remedy::no_host_work;
  if (found.kind == "serial_copy") return remedy::overlapped;
  return found.kind == "blocking_copy" ? remedy::pinned : 0;
}

/// Gives each part of the run to one finding only, the first that would win it.
class stake_ledger {
 public:
  explicit stake_ledger(const yardstick& scale)
      : scale_{scale},
        is_jax_{words_for(scale.result, scale.run).is_jax},
        left_{ms(scale.result.untraced)} {}

  /// Returns whether enough is left of its stake.
  BUSYTIME_COLD bool admit(finding& found) {
    // A first call's set-up can lie before the first operation, where the run is counted from.
    if (found.latency || found.kind == "slow_first_call" || !scale_.result.untraced) return true;
    const remedies own = remedy_of(found, is_jax_);
    const auto others = static_cast<remedies>(applied_ & ~own);
    double stake = found.at_stake.count();
    if (const run_model* model = scale_.run.model; own != 0 && others != 0) {
      const double alone = ms(model->gain({own}));
      if (alone > 0) stake *= std::min(ms(model->gain({own}, others)) / alone, 1.0);
    }
    stake = std::min(stake, left_);
    if (stake < found.at_stake.count() && !scale_.matters(stake)) return false;
    found.at_stake = duration{stake};
    applied_ |= own;
    left_ -= stake;
    return true;
  }

 private:
  const yardstick& scale_;
  const bool is_jax_;
  double left_;
  remedies applied_ = 0;
};

/// Gains in latency come after those in the run's time.
inline bool ranks_before(const finding& a, const finding& b) {
  return a.latency != b.latency ? b.latency : a.at_stake >= b.at_stake;
}

}  // namespace output

/// At most five findings, the most time at stake first; none for a healthy program. Reads all of
/// `result` but its findings.
BUSYTIME_COLD std::vector<finding> find_findings(const report& result, const run_facts& run = {}) {
  std::vector<finding> all;
  const output::yardstick scale = output::yardstick_for(result, run);
  for (std::size_t device = 0; device < run.accounts.size(); ++device) {
    if (!result.devices[device].account) continue;
    output::idle_rules{all, scale, device}.apply();
    output::other_process(all, result.devices[device]);
  }
  for (const auto rule :
       {output::blocked, output::slow_first_call, output::throttled, output::excess_traffic}) {
    output::apply_rule(all, result, run, rule);
  }
  output::default_stream(all, scale);
  output::copy_rule{scale, true}.apply(all);
  output::copy_rule{scale, false}.apply(all);
  output::kernel_rules{all, scale}.apply();
  output::oversubscribed(all, result);

  std::vector<finding> top;
  output::stake_ledger ledger{scale};
  while (top.size() < 5) {
    finding* next = nullptr;
    for (finding& found : all) {
      if (found.kind.empty()) continue;
      if (next == nullptr || output::ranks_before(found, *next)) next = &found;
    }
    if (next == nullptr) break;
    bool covered = false;
    for (const finding& other : all) covered |= !other.kind.empty() && output::covers(other, *next);
    for (const finding& other : top) covered |= output::covers(other, *next);
    if (!covered && ledger.admit(*next)) {
      top.push_back(std::move(*next));
      for (std::size_t i = top.size(); --i > 0 && !output::ranks_before(top[i - 1], top[i]);)
        std::swap(top[i - 1], top[i]);
    }
    next->kind.clear();
  }
  return top;
}

BUSYTIME_END_DETAIL
