// A job's report as text and as a page, and the files that it can be written to.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string>

#include "../formats/format.hpp"
#include "../formats/html/report.hpp"
#include "../formats/text/layout.hpp"
#include "../formats/values/source_lines.hpp"
#include "../os/file.hpp"
#include "job_tables.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline std::string job_title(const mpi::job_report& job) {
  if (!job.outcome) return job.outcome.error;
  std::string title = count(static_cast<std::uint64_t>(job.ranks), "rank");
  const auto remark = [&](std::int64_t affected, const char* what) {
    if (affected > 0) put(title, {"; ", decimal(affected), what});
  };
  remark(job.missing_ranks, " missing");
  remark(std::int64_t{job.ranks} - job.missing_ranks - job.traced_ranks, " without busy times");
  remark(job.incomplete_ranks, " incomplete");
  remark(job.sampled_ranks, " sampled");
  return title;
}

inline vector<std::string> job_remarks(const mpi::job_report& job, bool is_full) {
  constexpr std::size_t most = 8;
  vector<std::string> remarks;
  if (!job.reason.empty()) remarks.push_back(job.reason);
  if (job.truncated)
    remarks.push_back(concat({"only the first ", count(job.scopes.size(), "scope"), " are kept"}));
  for (const std::string& warning : job.warnings) {
    remarks.push_back(is_full ? warning : fitted(warning, 300));
  }
  if (is_full || remarks.size() <= most) return remarks;
  remarks[most - 1] = concat({"and ", count(remarks.size() - most + 1), " more"});
  remarks.resize(most);
  return remarks;
}

inline std::string straggler_title(const mpi::straggler& found) {
  return concat({"straggler rank ", decimal(found.rank), found.path.empty() ? "" : " in ",
                 fitted(joined(found.path), 160), ": ", time_text(found.at_stake), " at stake"});
}

inline std::string job_text(const mpi::job_report& job, const text_options& options) {
  std::string out;
  put_paragraph(out, "busytime: ", {job_title(job)});
  for (const std::string& remark : job_remarks(job, options.full))
    put_paragraph(out, "  ", {remark});
  std::size_t number = 0;
  for (const mpi::straggler& found : job.findings) {
    if (++number == 1) out.append("\nfindings\n");
    put_paragraph(out, concat({"  ", count(number), ". "}), {straggler_title(found)});
    put_paragraph(out, "     ", {found.evidence});
    put_paragraph(out, "     ", {found.remedy});
    for (const source_line& line : found.lines) put_paragraph(out, "     at ", {line_text(line)});
  }
  const job_tables all{job, options};
  for (const job_table& each : all.tables) {
    text_table table{options.full ? long_labels::own_line : long_labels::cut};
    for (const vector<std::string>& row : each)
      table.row(row.front(), {row.begin() + 1, row.end()});
    out.push_back('\n');
    table.put_into(out);
  }
  if (!all.left_out.empty())
    put(out, {"\nleft out: ", all.left_out, ". --full shows everything.\n"});
  return out;
}

inline void put_element(std::string& out, std::string_view tag, std::string_view text) {
  put(out, {"<", tag, ">"});
  put_html_text(out, printable(text));
  put(out, {"</", tag.substr(0, tag.find(' ')), ">"});
}

/// One bar per rank, all on one scale.
inline void put_rank_bars(std::string& out, const vector<const mpi::rank_row*>& ranks) {
  if (ranks.empty()) return;
  duration longest{};
  for (const mpi::rank_row* row : ranks) {
    longest = std::max(longest, row->computing + row->exposed + row->idle);
  }
  out.append(
      "<h2>Ranks</h2><p><span class='key busy'></span>computing<span class='key dependency'>"
      "</span>other exposed communication<span class='key contention'></span>waiting for other "
      "ranks"
      "<span class='key idle'></span>idle</p><div class=run>");
  for (const mpi::rank_row* row : ranks) {
    const auto part = [&](const char* style, duration time) {
      put(out, {"<div class=", style, " title='", time_text(time),
                "' style='width:", fine_percent(time / longest), "'></div>"});
    };
    const duration waiting = std::min(row->other_rank.value_or(duration{}), row->exposed);
    put(out,
        {"<span>rank ", decimal(row->rank), row->late ? " (late)" : "", "</span><div class=bar>"});
    part("busy", row->computing);
    part("dependency", row->exposed - waiting);
    part("contention", waiting);
    part("idle", row->idle);
    out.append("</div>\n");
  }
  out.append("</div>\n");
}

inline std::string job_html(const mpi::job_report& job, const text_options& options) {
  std::string out = html_opening();
  put_element(out, "h1", "busytime: " + job_title(job));
  for (const std::string& remark : job_remarks(job, options.full))
    put_element(out, "p class=alert", remark);
  if (!job.findings.empty()) out.append("<h2>Findings</h2>");
  for (const mpi::straggler& found : job.findings) {
    put_element(out, "h3", straggler_title(found));
    put_element(out, "p", found.evidence);
    put_element(out, "p", found.remedy);
    for (const source_line& line : found.lines) put_element(out, "p", "at " + line_text(line));
  }
  const job_tables all{job, options};
  put_rank_bars(out, all.ranks);
  for (const job_table& table : all.tables) {
    out.append("<br><table>");
    for (const vector<std::string>& row : table) {
      out.append("\n<tr>");
      for (const std::string& cell : row) {
        put_element(out, &row == table.begin() ? "th" : "td style=white-space:pre-wrap", cell);
      }
    }
    out.append("</table>\n");
  }
  if (!all.left_out.empty()) put_element(out, "p class=quiet", "Left out: " + all.left_out + '.');
  return out + "</body>\n</html>\n";
}

inline constexpr file_format<mpi::job_report> job_formats[] = {
    {".txt", "the text report", nullptr, timeline_use::none,
     [](const mpi::job_report& job, std::string_view /*path*/, const text_options& options) {
       return job_text(job, options);
     }},
    {".json", "every figure", job_json},
    {".html", "a page", nullptr, timeline_use::none,
     [](const mpi::job_report& job, std::string_view /*path*/, const text_options& options) {
       return job_html(job, options);
     }},
};

/// Why a job's report can't have that name; empty if it can.
inline std::string why_no_job_file(std::string_view path) {
  // A job has no timeline, and that ending must not pass for plain JSON.
  const bool is_known = format_of(path, job_formats) != nullptr && !ends_with(path, ".trace.json");
  return is_known ? "" : unknown_ending(job_formats);
}

inline status print_job(const mpi::job_report& job, const text_options& options, std::FILE* to) {
  return print_status(to != nullptr ? write_stream(to, job_text(job, options)) : EBADF);
}

inline status write_job(const mpi::job_report& job, const std::string& path,
                        const text_options& options) {
  const std::string why = why_no_job_file(path);
  return why.empty() ? write_as(*format_of(path, job_formats), job, path, options)
                     : cannot_write(path, why);
}

}  // namespace output
BUSYTIME_END_DETAIL
