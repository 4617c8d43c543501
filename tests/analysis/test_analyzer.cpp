#include "test_analyzer.hpp"

#include <busytime/detail/analysis/analyzer.hpp>
#include <stdexcept>

namespace sim {

test_analyzer::test_analyzer(const run_record& run, bool takes_turns)
    : analysis_{std::make_unique<analyzer>(run, takes_turns)} {}
test_analyzer::~test_analyzer() = default;

void test_analyzer::ingest(const batch& input) { analysis_->ingest(input); }
busytime::report test_analyzer::report() const { return analysis_->make_report(); }
bool test_analyzer::is_final(std::uint64_t ticket) const { return analysis_->is_final(ticket); }
std::size_t test_analyzer::graphs_kept() const { return analysis_->graphs_kept(); }
std::uint32_t test_analyzer::open_interval(bool only_metrics) {
  return analysis_->open_interval(only_metrics);
}
void test_analyzer::close_interval(std::uint32_t id) { analysis_->close_interval(id); }

busytime::report test_analyzer::next_interval(std::uint32_t id, bool last) {
  return analysis_->next_interval(id, last).value().make_report();
}

busytime::measurement test_analyzer::measure(std::uint64_t ticket) const {
  return analysis_->measure(ticket, "tracing is off");
}

void test_analyzer::find_slow_calls() { analysis_->find_slow_calls(); }

std::vector<busytime::report> test_analyzer::take_slow_calls() {
  std::vector<busytime::report> files;
  for (slow_call& each : std::exchange(analysis_->slow_calls(), {})) {
    explain_slow_call(each, files.emplace_back(each.draft.make_report()));
  }
  return files;
}

busytime::report analyze(record_writer& program, const run_record& run) {
  test_analyzer analysis{run};
  analysis.ingest(program.next_batch());
  return analysis.report();
}

const busytime::scope_row& row(const busytime::report& in, const char* path) {
  const busytime::scope_row* found = in.find(path);
  if (found == nullptr) throw std::out_of_range{std::string{"the report has no row "} + path};
  return *found;
}

std::string joined(const busytime::scope_path& path) {
  std::string text;
  for (const std::string& name : path) text += (text.empty() ? "" : "/") + name;
  return text;
}

}  // namespace sim
