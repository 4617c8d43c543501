// The text report's sections on counters, energy, memory, the host's time and declared work.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../../base/containers/vector.hpp"
#include "../figures/table.hpp"
#include "../values/kernel_name.hpp"
#include "../values/scope_paths.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class usage_sections {
 public:
  /// Each table lists at most `most` scopes, and as many kernels or system calls.
  usage_sections(text_page& page, std::size_t most) : page_{page}, most_{most} {}

  BUSYTIME_COLD void put_all() {
    for (const usage_part part : usage_parts) {
      if (part != usage_part::whole_graphs && is_asked(page_.result, part)) put_section(part);
    }
  }

 private:
  static constexpr const char* titles[] = {
      "", "counters", "energy", "memory", "host gaps", "declared work", "estimated totals"};

  /// What scopes are ranked by. Absent if the row has nothing to show in this section.
  BUSYTIME_COLD std::optional<double> weight_of(const scope_row& row) const {
    switch (part_) {
      case usage_part::counters: return number_of(follow(row.counters, &counter_figures::time));
      case usage_part::energy:
        return row.energy ? row.energy->joules.value_or(0) : std::optional<double>{};
      case usage_part::host: return number_of(follow(row.host_gaps, &host_figures::time));
      case usage_part::work: return number_of(follow(row.work, &work_figures::busy));
      case usage_part::estimated: return number_of(follow(row.estimated, &estimated_totals::busy));
      default:
        if (!row.memory || row.memory->allocations == 0) return std::nullopt;
        return static_cast<double>(row.memory->peak_bytes);
    }
  }

  [[nodiscard]] const sample_quality* quality_of(const scope_row& row) const {
    if (part_ == usage_part::counters && row.counters) return &*row.counters;
    if (part_ == usage_part::energy && row.energy) return &*row.energy;
    return part_ == usage_part::host && row.host_gaps ? &*row.host_gaps : nullptr;
  }

  BUSYTIME_COLD void put_section(usage_part part) {
    part_ = part;
    rows_ = 0;
    has_estimates_ = false;
    const report& result = page_.result;
    const char* title = titles[static_cast<std::size_t>(part)];
    columns_ = figures_where(
        [part](const figure& each) { return each.part == part && each.heading != nullptr; });
    text_table table = page_.table(24);
    std::vector<std::string> headings;
    for (const figure* each : columns_) headings.emplace_back(each->heading);
    table.row(title, std::move(headings));
    for (const device_row& device : result.devices) {
      const scope_row row = usage_row(device.counters, device.energy);
      if (quality_of(row) != nullptr) put_row(table, concat({"GPU ", decimal(device.id)}), row);
    }
    const std::size_t absent = put_scopes(table);
    if (part == usage_part::counters) put_kernels(table);

    std::string& out = page_.out;
    out.push_back('\n');
    if (rows_ > 0) table.put_into(out);
    const source_state* source = source_of(result, part);
    if (source != nullptr && !source->reason.empty()) {
      put_paragraph(out, rows_ > 0 ? "  * " : concat({title, ": "}),
                    {page_.cut(source->reason, 600)});
    } else if (rows_ == 0) {
      put(out, {title, part == usage_part::memory ? ": no allocations\n"
                                                  : ": nothing was long enough to measure\n"});
    }
    if (part == usage_part::estimated && rows_ > 0) {
      put_paragraph(out, "  ~ ",
                    {
                        "An estimate: the totals of the sampled windows, times ",
                        significant(result.scale.value_or(1), "."),
                    });
    } else if (has_estimates_) {
      put_paragraph(
          out, "  ~ ",
          {"An estimate: \"alone\" is the share of its time in samples that held nothing else."});
    }
    if (absent > 0 && rows_ > 0) {
      put_paragraph(out, "  * ",
                    {"No figures for ", count(absent, "other scope"),
                     ", whose samples held other work too, or are missing."});
    }
    if (part == usage_part::memory) put_peaks();
    if (part == usage_part::host && result.host_threads) put_system_calls(*result.host_threads);
  }

  /// Returns how many scopes did work but have no figures.
  BUSYTIME_COLD std::size_t put_scopes(text_table& table) {
    vector<const scope_row*> rows;
    vector<double> weights;
    std::size_t absent = 0;
    for (const scope_row* row : page_.scopes) {
      if (const std::optional<double> weight = weight_of(*row)) {
        rows.push_back(row);
        weights.push_back(*weight);
      } else if (part_ <= usage_part::energy &&
                 contains(row->usage_reason, titles[static_cast<std::size_t>(part_)])) {
        ++absent;
      }
    }
    const vector<std::size_t> order = heaviest_first(weights);
    for (std::size_t i = most_; i < order.size(); ++i) rows[order[i]] = nullptr;
    page_.leave_out(order.size() - std::min(order.size(), most_), "scope",
                    concat({"the ", titles[static_cast<std::size_t>(part_)], " of "}));
    for (const scope_row* row : rows) {
      if (row == nullptr) continue;
      const bool outside = part_ == usage_part::energy && row->path == scope_path{"(unscoped)"};
      put_row(table, outside ? "(outside every scope)" : joined(row->path), *row);
    }
    return absent;
  }

  BUSYTIME_COLD void put_kernels(text_table& table) {
    std::size_t listed = 0;
    for (const kernel_row& kernel : page_.result.kernels) {
      if (!kernel.counters || listed++ >= most_) continue;
      put_row(table, concat({"kernel ", short_kernel_name(kernel.name)}),
              usage_row(kernel.counters));
    }
    page_.leave_out(listed - std::min(listed, most_), "kernel", "the counters of ");
  }

  BUSYTIME_COLD void put_row(text_table& table, const std::string& label, const scope_row& row) {
    const sample_quality* quality = quality_of(row);
    const bool estimate = quality != nullptr ? quality->estimate : part_ == usage_part::estimated;
    std::vector<std::string> cells;
    for (const figure* each : columns_) {
      const figure_value value = each->read(row);
      if (!is_present(value) || (part_ == usage_part::work && number_of(value) == 0.0)) {
        cells.emplace_back(part_ == usage_part::work ? "-" : "n/a");
      } else if (each->read == verdict_of) {
        cells.emplace_back(verdict_text(*row.counters->verdict));
      } else {
        cells.push_back(concat(
            {estimate && !ends_with(each->key, "alone") ? "~" : "", each->unit.text(value)}));
      }
    }
    table.row(concat({"  ", label}), std::move(cells));
    ++rows_;
    has_estimates_ |= estimate;
    if (part_ != usage_part::host || row.host_gaps->system_calls.empty()) return;
    std::string calls;
    std::size_t listed = 0;
    for (const system_call_time& call : row.host_gaps->system_calls) {
      if (listed++ < std::max<std::size_t>(most_ / 3, 1))
        put_item(calls, ", ", {page_.cut(call.name, 40), " ", time_text(call.time)});
    }
    table.note({"in ", calls});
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
  usage_part part_ = usage_part::none;
  vector<const figure*> columns_;
  std::size_t rows_ = 0;
  bool has_estimates_ = false;
};

}  // namespace output
BUSYTIME_END_DETAIL
