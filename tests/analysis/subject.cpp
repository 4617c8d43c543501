#include "subject.hpp"

#include <busytime/detail/analysis/analyzer.hpp>
#include <stdexcept>

namespace sim {

subject::subject(const run_record& run) : analysis_{std::make_unique<analyzer>(run)} {}
subject::~subject() = default;

void subject::take(const batch& input) { analysis_->take(input); }
busytime::report subject::report() const { return analysis_->make_report(); }
bool subject::is_final(std::uint64_t ticket) const { return analysis_->is_final(ticket); }
std::size_t subject::graphs_kept() const { return analysis_->graphs_kept(); }

busytime::measurement subject::measure(std::uint64_t ticket) const {
  return analysis_->measure(ticket, "tracing is off");
}

busytime::report analyze(feed& program, const run_record& run) {
  subject analysis{run};
  analysis.take(program.take());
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
