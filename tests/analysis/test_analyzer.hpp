// The analyzer behind a small interface, so that it is compiled once for all the tests.
#pragma once

#include <busytime/report/report.hpp>
#include <cmath>
#include <memory>

#include "record_writer.hpp"

BUSYTIME_BEGIN_DETAIL
class analyzer;
BUSYTIME_END_DETAIL

namespace sim {

class test_analyzer {
 public:
  explicit test_analyzer(const run_record& run = {origin}, bool takes_turns = false);
  test_analyzer(const test_analyzer&) = delete;
  test_analyzer& operator=(const test_analyzer&) = delete;
  ~test_analyzer();

  void ingest(const batch& input);
  [[nodiscard]] busytime::report report() const;
  [[nodiscard]] bool is_final(std::uint64_t ticket) const;
  [[nodiscard]] busytime::measurement measure(std::uint64_t ticket) const;
  [[nodiscard]] std::size_t graphs_kept() const;
  void find_slow_calls();
  std::vector<busytime::report> take_slow_calls();
  std::uint32_t open_interval(bool only_metrics = false);
  void close_interval(std::uint32_t id);
  busytime::report next_interval(std::uint32_t id, bool last = false);

 private:
  std::unique_ptr<analyzer> analysis_;
};

/// The report of all that `program` has written.
busytime::report analyze(record_writer& program, const run_record& run = {origin});

/// Throws if there is no such row.
const busytime::scope_row& row(const busytime::report& in, const char* path);

std::string joined(const busytime::scope_path& path);

inline nanoseconds ns(busytime::duration time) { return std::llround(time.count() * 1e6); }
inline nanoseconds ns(const std::optional<busytime::duration>& time) { return ns(time.value()); }

}  // namespace sim
