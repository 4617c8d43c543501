// The text report's sections on counters, energy, memory, the host's time and declared work.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../../base/containers/vector.hpp"
#include "../values/figures.hpp"
#include "../values/kernel_name.hpp"
#include "../values/scope_paths.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD const char* verdict_text(verdict value) {
  switch (value) {
    case verdict::memory: return "bound by memory";
    case verdict::arithmetic: return "bound by arithmetic";
    case verdict::tensor_cores: return "bound by tensor cores";
    case verdict::latency: return "bound by latency";
    case verdict::too_small: return "too small for the GPU";
    default: return "mixed";
  }
}

class usage_sections {
 public:
  /// Each table lists at most `most` scopes, and as many kernels or system calls.
  usage_sections(text_page& page, std::size_t most) : page_{page}, most_{most} {}

  BUSYTIME_COLD void put_all() {
    const fields::part_set asked{page_.result};
    if (asked.has(part::counters)) put_section(part::counters, "counters");
    if (asked.has(part::energy)) put_section(part::energy, "energy");
    if (asked.has(part::memory)) put_section(part::memory, "memory");
    if (asked.has(part::host)) put_section(part::host, "host gaps");
    if (asked.has(part::work)) put_section(part::work, "declared work");
  }

 private:
  using part = fields::part;

  BUSYTIME_COLD void put_section(part shown, const char* title) {
    part_ = shown;
    rows_ = 0;
    has_estimates_ = false;
    const report& result = page_.result;
    text_table table = page_.table(24);
    vector<std::string> headings;
    figures_.clear();
    for (const figure& each : scope_figures) {
      if (each.top->part != part_ || (part_ == part::work && !is_declared(each))) continue;
      figures_.push_back(&each);
      if (each->heading != nullptr) headings.emplace_back(each->heading);
    }
    table.row(title, std::move(headings));
    for (const device_row& device : result.devices) {
      const std::string label = concat({"GPU ", decimal(device.id)});
      if (part_ == part::counters && device.counters) put_row(table, label, &*device.counters);
      if (part_ == part::energy && device.energy) put_row(table, label, &*device.energy);
    }
    const std::size_t absent = put_scopes(table, title);
    if (part_ == part::counters) put_kernels(table);

    std::string& out = page_.out;
    out.push_back('\n');
    if (rows_ > 0) table.put_into(out);
    const source_state* sampler = sampler_of(result, part_);
    if (sampler != nullptr && !sampler->reason.empty()) {
      put_paragraph(out, rows_ > 0 ? "  * " : concat({title, ": "}),
                    {page_.cut(sampler->reason, 600)});
    } else if (rows_ == 0) {
      put(out, {title, part_ == part::memory ? ": no allocations\n"
                                             : ": nothing was long enough to measure\n"});
    }
    if (has_estimates_) {
      put_paragraph(
          out, "  ~ ",
          {"An estimate: \"alone\" is the share of its time in samples that held nothing else."});
    }
    if (absent > 0 && rows_ > 0) {
      put_paragraph(out, "  * ",
                    {"No figures for ", count(absent, "other scope"),
                     ", whose samples held other work too, or are missing."});
    }
    if (part_ == part::counters) put_interval();
    if (part_ == part::memory) put_peaks();
    if (part_ == part::host && result.host_threads) put_system_calls(*result.host_threads);
  }

  /// Of the busiest scope for which the samples are too long; one without figures comes first.
  BUSYTIME_COLD void put_interval() {
    constexpr std::string_view advice = "BUSYTIME_COUNTERS_INTERVAL_US=";
    const scope_row* busiest = nullptr;
    for (const scope_row* row : page_.scopes) {
      if (!contains(row->usage_reason, advice)) continue;
      if (busiest == nullptr || (busiest->counters && !row->counters) ||
          (busiest->counters.has_value() == row->counters.has_value() && row->busy > busiest->busy))
        busiest = row;
    }
    if (busiest == nullptr) return;
    const std::string_view rest =
        std::string_view{busiest->usage_reason}.substr(busiest->usage_reason.find(advice));
    put_paragraph(page_.out, "  * ",
                  {"The samples are too long for ", page_.cut(joined(busiest->path), 60), ": ",
                   rest.substr(0, rest.find(';')), "."});
  }

  /// Few programs declare every kind of work, and all columns together would not fit.
  [[nodiscard]] BUSYTIME_COLD bool is_declared(const figure& column) const {
    bool found = column->is_rank;
    for (const scope_row& row : page_.result.scopes) found |= number_of(column.in(&row)) > 0;
    return found;
  }

  /// Returns how many scopes did work but have no figures.
  BUSYTIME_COLD std::size_t put_scopes(text_table& table, const char* title) {
    vector<const scope_row*> rows;
    vector<double> weights;
    std::size_t absent = 0;
    for (const scope_row* row : page_.scopes) {
      const fields::value group{figures_[0]->holder, figures_[0]->holder_in(row)};
      if (group && (part_ != part::memory || row->memory->allocations > 0)) {
        rows.push_back(row);
        weights.push_back(rank_of(group));
      } else if (part_ <= part::energy && contains(row->usage_reason, title)) {
        ++absent;
      }
    }
    const vector<std::size_t> order = largest_first(weights);
    for (std::size_t i = most_; i < order.size(); ++i) rows[order[i]] = nullptr;
    page_.leave_out(order.size() - std::min(order.size(), most_), "scope",
                    concat({"the ", title, " of "}));
    for (const scope_row* row : rows) {
      if (row == nullptr) continue;
      const bool outside = part_ == part::energy && row->path == scope_path{"(unscoped)"};
      put_row(table, outside ? "(outside every scope)" : joined(row->path),
              figures_[0]->holder_in(row), row->energy && row->energy->estimate);
    }
    return absent;
  }

  BUSYTIME_COLD void put_kernels(text_table& table) {
    std::size_t listed = 0;
    for (const kernel_row& kernel : page_.result.kernels) {
      if (!kernel.counters || listed++ >= most_) continue;
      put_row(table, concat({"kernel ", short_kernel_name(kernel.name)}), &*kernel.counters);
    }
    page_.leave_out(listed - std::min(listed, most_), "kernel", "the counters of ");
  }

  /// `group` is the struct of the section's part, such as a `counter_figures`.
  BUSYTIME_COLD void put_row(text_table& table, const std::string& label, const void* group,
                             bool has_estimated_energy = false) {
    // The only flag of a part says that it is an estimate.
    bool estimate = false;
    for (const figure* each : figures_) {
      const fields::value held = read(*each->leaf, group);
      if (held.of->what == fields::kind::flag) estimate = fields::as<bool>(held.at);
    }
    vector<std::string> cells;
    for (const figure* each : figures_) {
      if (each->leaf->heading == nullptr) continue;
      const fields::value held = read(*each->leaf, group);
      if (!held || (part_ == part::work && *number_of(held) == 0)) {
        cells.emplace_back(part_ == part::work ? "-" : "n/a");
      } else if (held.of->what == fields::kind::word) {
        cells.emplace_back(verdict_text(fields::as<verdict>(held.at)));
      } else {
        const bool is_marked = (estimate && shows_estimate(*each)) ||
                               (has_estimated_energy && each->leaf->unit == fields::unit::joules);
        cells.push_back(concat({is_marked ? "~" : "", figure_text(*each, held)}));
      }
    }
    table.row(concat({"  ", label}), std::move(cells));
    ++rows_;
    has_estimates_ |= estimate;
    if (part_ != part::host) return;
    std::string calls;
    std::size_t listed = 0;
    for (const system_call_time& call : fields::as<host_figures>(group).system_calls) {
      if (listed++ < std::max<std::size_t>(most_ / 3, 1))
        put_item(calls, ", ", {page_.cut(call.name, 40), " ", time_text(call.time)});
    }
    if (listed > 0) table.note({"in ", calls});
  }

  BUSYTIME_COLD void put_peaks() {
    for (const device_row& device : page_.result.devices) {
      if (!device.memory || device.memory->peak_bytes == 0) continue;
      std::string holders;
      const std::vector<memory_holder>& all = device.memory->at_peak;
      const std::size_t listed = std::min(all.size(), std::max<std::size_t>(most_ / 3, 1));
      for (std::size_t i = 0; i < listed; ++i) {
        put_item(holders, ", ",
                 {page_.cut(joined(all[i].path), 60), " ", bytes_text(all[i].bytes)});
      }
      if (listed < all.size()) put(holders, {" and ", count(all.size() - listed), " more"});
      put_paragraph(page_.out, concat({"  GPU ", decimal(device.id), ": "}),
                    {bytes_text(device.memory->held_bytes), " held now, and ",
                     bytes_text(device.memory->peak_bytes), " at the peak: ", holders});
    }
  }

  BUSYTIME_COLD void put_system_calls(const host_figures& threads) {
    text_table table = page_.table(40);
    const auto add = [&](std::string_view label, duration time) {
      table.row(concat({"  ", label}), {fine_percent(time / threads.time), time_text(time)});
    };
    table.row("next thread to launch, by system call", {"share", "total"});
    add("(computing or spinning)", threads.computing);
    add("(waiting for a CPU)", threads.waiting_for_cpu);
    const std::size_t listed = page_.listed(threads.system_calls.size(), most_, "system call");
    for (std::size_t i = 0; i < listed; ++i)
      add(threads.system_calls[i].name, threads.system_calls[i].time);
    page_.out.push_back('\n');
    table.put_into(page_.out);
  }

  text_page& page_;
  std::size_t most_;
  part part_ = part::none;
  vector<const figure*> figures_;  // of `part_`
  std::size_t rows_ = 0;
  bool has_estimates_ = false;
};

}  // namespace output
BUSYTIME_END_DETAIL
