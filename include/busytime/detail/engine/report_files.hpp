// The files of BUSYTIME_REPORT, as they are written again and again while the program runs.
#pragma once

#include <optional>
#include <string>

#include "../base/containers.hpp"
#include "../formats/write.hpp"
#include "own_files.hpp"
#include "queries/report_reader.hpp"

BUSYTIME_BEGIN_DETAIL

inline bool is_stream(const std::string& target) {
  return target == "stderr" || target == "stdout";
}

struct report_file {
  std::string pattern, path;
  /// A .prom or .jsonl file has its own, which waits while the file can't be written.
  abi::id interval = 0;

  [[nodiscard]] bool is_metrics() const { return ends_with(pattern, ".prom"); }
  [[nodiscard]] bool is_log() const { return ends_with(pattern, ".jsonl"); }
};

/// Remembers what was written, and what was not. One thread at a time may use it.
class report_files {
 public:
  report_files(const report_reader& reports, const text_options& text, own_files& own)
      : reports_{reports}, text_{text}, own_{own} {}

  /// `totals` is read once, if a format needs it. Returns whether the file was written.
  bool write(thread_state& me, report_file file, std::optional<report>& totals, bool last) {
    if (!file.is_log()) file.path = own_.path_for(file.path);
    history& past = histories_[file.pattern];
    if (file.interval == 0 && !totals) totals = reports_.read(me, 0);
    const status outcome = file.interval == 0 ? output::write_report(*totals, file.path, text_)
                           : file.is_log()    ? write_log(me, file, past, last)
                                              : write_metrics(me, file, past, last);
    if (outcome) return true;
    ++failures_;
    if (complaints_.find(outcome.error) == none) {
      complaints_.add(outcome.error);
      complain(outcome.error + (last ? "" : "; it will be tried again"));
    }
    return false;
  }

 private:
  struct history final : row_sink {
    void on_row(const scope_row& row) override { metrics.scopes.add(row, true); }

    output::metric_totals metrics;
    std::string text;  ///< of a log: the lines that are still to be written
  };

  static status status_of(const report_file& file, int error) {
    return error == 0 ? status{} : output::cannot_write(file.path, std::strerror(error));
  }

  status write_metrics(thread_state& me, const report_file& file, history& past, bool last) const {
    past.metrics.add(reports_.read_interval(me, file.interval, 0, last, &past));
    past.metrics.failed_writes = failures_;
    new_file into{file.path, last ? lifetime::lasting : lifetime::interim};
    output::write_metrics(past.text, past.metrics, output::report_label(file.path), !last, &into);
    return status_of(file, into.finish());
  }

  /// The next interval is not read before this one has been written, so it grows instead.
  status write_log(thread_state& me, const report_file& file, history& past, bool last) const {
    int error = past.text.empty() ? 0 : append_line(file.path, past.text);
    if (error == 0) {
      past.text = output::json_line(reports_.read_interval(me, file.interval, 0, last));
      error = append_line(file.path, past.text);
    }
    if (error == 0) past.text.clear();
    return status_of(file, error);
  }

  const report_reader& reports_;
  const text_options& text_;
  own_files& own_;
  sorted_map<std::string, history> histories_;
  text_index complaints_;
  std::uint64_t failures_ = 0;
};

BUSYTIME_END_DETAIL
