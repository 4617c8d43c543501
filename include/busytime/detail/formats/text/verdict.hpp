// The top of the text report: the source, each GPU's account, the findings and the warnings.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../base/containers/vector.hpp"
#include "../../fields/figures.hpp"
#include "../values/names.hpp"
#include "../values/step_rows.hpp"
#include "../values/units.hpp"
#include "communication.hpp"
#include "page.hpp"
#include "source_lines.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD std::string losses_text(const losses& lost) {
  std::string list;
  for (const fields::field& each : fields::type_of<losses>()) {
    const auto number = fields::as<std::uint64_t>(read(each, &lost).at);
    if (number == 0) continue;
    put_item(list, ", ", {count(number), " ", each.heading != nullptr ? each.heading : each.key});
  }
  return list;
}

BUSYTIME_COLD void put_header(text_page& page) {
  const report& result = page.result;
  std::string& out = page.out;
  std::string title = concat({result.recording ? "a recording; " : "", "source ",
                              result.source == source::cupti    ? "CUPTI"
                              : result.source == source::events ? "events"
                                                                : "none (host time only)"});
  if (result.rank) put(title, {"; rank ", decimal(*result.rank)});
  put(title, {"; wall ", time_text(result.wall)});
  if (result.observed.count() > 0 && result.observed < result.wall * 0.99) {
    put(title, {", observed ", time_text(result.observed)});
  }
  const std::string lost = losses_text(result.lost);
  if (!result.complete) title.append("; INCOMPLETE");
  if (!lost.empty()) {
    put(title, {result.complete ? "; " : ": ", lost});
  } else if (result.complete && result.source == source::cupti) {
    title.append("; nothing dropped, untimed, pending or late");
  }
  put_paragraph(out, "busytime: ", {title});

  if (result.sample > 1) {
    const bool has_estimates = fields::part_set{result}.has(fields::part::estimated);
    put_paragraph(out, "sampled: ",
                  {"one window in ", count(result.sample),
                   has_estimates ? "" : "; totals cover only those windows"});
  }
  if (const std::uint64_t replays = whole_replays(result); replays > 0) {
    put_paragraph(
        out, "graphs: ",
        {count(replays, "replay"), " traced whole; busy includes the gaps between their nodes"});
  }
  if (!result.reason.empty()) {
    put_paragraph(out, result.source == source::cupti ? "reason: " : "busy is n/a: ",
                  {page.cut(result.reason, std::max<std::size_t>(page.limits.prose, 400))});
  }
}

/// Whether the device idled so little that the reasons are of no interest.
inline bool is_kept_busy(const device_account& account) {
  return account.idle <= account.window / 20;
}

/// "host code after cudaStreamSynchronize".
BUSYTIME_COLD std::string idle_label(const idle_time& idle) {
  const auto call_or = [&](std::string_view other) {
    return idle.call.empty() ? other : std::string_view{idle.call};
  };
  switch (idle.cause) {
    case idle_cause::host: return "host code";
    case idle_cause::synchronization: return concat({"host code after ", call_or("a wait")});
    case idle_cause::api_call: return concat({"inside ", call_or("a CUDA call")});
    case idle_cause::launch:
      return concat({"launching", idle.call.empty() ? "" : " by ", idle.call});
    case idle_cause::collection: return "Python's garbage collection";
    case idle_cause::other_process: return "another process had the GPU";
    default: return "launched, and unexplained";
  }
}

/// "host 9.00 ms, launch 1.00 ms".
BUSYTIME_COLD std::string idle_causes_text(const device_account& account) {
  vector<double> times(idle_cause_count);
  for (const idle_time& idle : account.idle_by) {
    times[std::min(static_cast<std::size_t>(idle.cause), times.size() - 1)] += idle.time.count();
  }
  std::string list;
  for (const std::size_t i : largest_first(times)) {
    if (!(times[i] > 0)) break;
    put_item(list, ", ", {name_of(static_cast<idle_cause>(i)), " ", time_text(duration{times[i]})});
  }
  return list;
}

/// Lists at most `most` idle times, and returns how many of interest remain.
BUSYTIME_COLD std::size_t put_account(text_page& page, const device_account& account,
                                      std::size_t most) {
  if (!(account.window.count() > 0)) return 0;
  const auto share = [&](duration part) { return fine_percent(part / account.window); };
  put_paragraph(page.out, "  ",
                {"kernels ", share(account.kernels), ", only copies ", share(account.copies),
                 ", idle ", share(account.idle), " of the ", time_text(account.window),
                 page.result.find(warm_up_name) != nullptr ? " after the warm-up"
                                                           : " from first to last operation"});
  if (account.idle_by.empty() || (is_kept_busy(account) && !page.is_full())) return 0;
  if (most > 1) put_paragraph(page.out, "  idle: ", {idle_causes_text(account)});
  std::size_t listed = 0, unlisted = 0;
  for (const idle_time& idle :
       page.is_full() ? copy_of(account.idle_by) : merged_idle_times(account)) {
    if (listed == most || (listed > 0 && idle.time < account.window / 100 && !page.is_full())) {
      ++unlisted;
      continue;
    }
    ++listed;
    const std::string time = time_text(idle.time);
    const std::string why = concat({time, " in ", count(idle.gaps, "gap"), ": ", idle_label(idle),
                                    idle.path.empty() ? "" : ", in ", joined(idle.path)});
    put_paragraph(page.out, "    ", {page.cut(why, page_width - 4)});
    put_lines(page, "      ", idle.lines, idle.time, 2);
  }
  return unlisted;
}

BUSYTIME_COLD void put_devices(text_page& page) {
  vector<const device_row*> used;
  std::size_t idling = 0;
  for (const device_row& device : page.result.devices) {
    if (device.operations == 0 && page.result.devices.size() > 1 && !page.is_full()) continue;
    used.push_back(&device);
    if (device.account && !is_kept_busy(*device.account)) ++idling;
  }
  used.resize(page.listed(used.size(), page.limits.devices, "GPU"));
  const std::size_t all = page.limits.idle_times;
  const std::size_t each = all == 0 ? 0 : 1 + (all - 1) / std::max<std::size_t>(idling, 1);
  std::size_t unlisted = 0;
  for (const device_row* device : used) {
    put_paragraph(page.out, concat({"GPU ", decimal(device->id), ": "}),
                  {page.cut(device->name, 48), device->name.empty() ? "" : ", ", "busy ",
                   time_text(device->busy), device->busy ? " in " : "",
                   device->busy ? count(device->operations, "operation") : ""});
    if (device->account) unlisted += put_account(page, *device->account, each);
    put_communication(page, *device);
  }
  page.leave_out(unlisted, "idle time");
}

BUSYTIME_COLD void put_findings(text_page& page) {
  const std::vector<finding>& findings = page.result.findings;
  if (findings.empty()) return;
  page.out.append("\nfindings\n");
  const std::size_t listed =
      page.listed(findings.size(), page.is_full() ? unlimited : 5, "finding");
  for (std::size_t i = 0; i < listed; ++i) {
    const finding& found = findings[i];
    const bool explained = i < page.limits.explained_findings;
    std::string title = found.kind;
    std::replace(title.begin(), title.end(), '_', ' ');
    if (!found.path.empty()) put(title, {" in ", joined(found.path)});
    if (!found.file.empty()) {
      const std::string_view file = std::string_view{found.file}.substr(found.file.rfind('/') + 1);
      put(title, {" (", file, ":", decimal(found.line), ")"});
    }
    put_paragraph(page.out, concat({"  ", count(i + 1), ". "}),
                  {page.cut(title, explained ? 160 : 76), ": ", time_text(found.at_stake),
                   found.latency ? " of its latency at stake" : " at stake"});
    put_lines(page, "     ", found.lines, found.at_stake, explained ? 3 : 1);
    if (!explained) continue;
    put_paragraph(page.out, "     ", {page.cut(found.evidence, 600)});
    put_paragraph(page.out, "     ", {page.cut(found.remedy, 600)});
    // A command that is cut or wrapped can't be pasted, so a long one is left to the full report.
    if (found.command.empty()) continue;
    if (page.is_full() || width_of(found.command) <= page_width - 5) {
      put(page.out, {"     ", printable(found.command), "\n"});
    } else {
      page.leave_out(1, "ncu command");
    }
  }
  page.leave_out(listed - std::min(listed, page.limits.explained_findings), "finding",
                 "the evidence of ");
}

BUSYTIME_COLD void put_warnings(text_page& page) {
  const std::vector<std::string>& warnings = page.result.warnings;
  const std::size_t listed = page.listed(warnings.size(), page.limits.warnings, "warning");
  if (listed > 0 && !page.result.findings.empty()) page.out.push_back('\n');
  for (std::size_t i = 0; i < listed; ++i) {
    put_paragraph(page.out, "warning: ", {page.cut(warnings[i], page.limits.prose)});
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
