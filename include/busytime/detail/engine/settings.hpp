// The options that the engine runs with.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "../base/mutex.hpp"
#include "../formats/formats.hpp"
#include "../options/environment.hpp"

BUSYTIME_BEGIN_DETAIL

/// The program's options with the environment laid over them. A bad value is named and has no
/// effect.
class settings_reader {
 public:
  explicit settings_reader(const options& chosen) {
    const option_values unset;
    option_values all{chosen, {}};
    for (const option& row : option_table) {
      if (is_valid(row, load(row, all))) continue;
      store(row, load(row, unset), all);
      problems.push_back(
          concat({"options::", row.place.name, " is ignored: expected ", expected_of_member(row)}));
    }
    for (const std::string& problem : read_environment(all)) problems.push_back(problem);
    values = all.asked;
    for (const std::string& target : report_targets(values.report)) {
      if (needs_timeline(target)) values.timeline = true;
    }
    settle_detaching();
  }

  options values;
  std::vector<std::string> problems;

 private:
  void settle_detaching() {
    if (!values.budget.empty() && std::exchange(values.sample, 1) > 1) {
      problems.emplace_back("BUSYTIME_SAMPLE is ignored: the budget decides what is traced");
    }
    values.detach |= values.detach_records;
    const char* why = values.graphs == graph_tracing::whole
                          ? "a graph that was traced whole faults once CUPTI has gone"
                      : values.counters ? "the sampling of BUSYTIME_COUNTERS needs CUPTI to stay"
                                        : nullptr;
    if (why == nullptr || !values.detach) return;
    values.detach = values.detach_records = false;
    const bool by_program = environment("BUSYTIME_DETACH").empty();
    problems.push_back(
        concat({by_program ? "detaching is off: " : "BUSYTIME_DETACH is ignored: ", why}));
  }
};

/// The options of a running engine, of which two can change.
class live_settings {
 public:
  explicit live_settings(const options& chosen) : fixed{chosen} { change(chosen); }

  /// What `chosen` leaves at its default stays as it is.
  void change(const options& chosen) {
    if (!chosen.report.empty()) {
      report.set(chosen.report);
      has_report = true;
    }
    if (chosen.timeout != options{}.timeout) timeout_ms = chosen.timeout.count();
  }

  /// Whether `chosen` asks for nothing that is fixed otherwise.
  [[nodiscard]] bool can_serve(const options& chosen) const {
    const option_values asked{chosen, {}}, own{fixed, {}}, unset;
    for (const option& row : option_table) {
      const abi::setting wanted = load(row, asked);
      if (row.rule == option::live || are_equal(wanted, load(row, unset))) continue;
      if (!are_equal(wanted, load(row, own))) return false;
    }
    return chosen.mode == fixed.mode;
  }

  const options fixed;  ///< as they were at the start
  /// Our own threads need these, and getenv races with the program's setenv.
  const injection_options injected = injected_options();
  locked<std::string> report;
  std::atomic<bool> has_report{false};  ///< for where no lock may be taken
  std::atomic<double> timeout_ms{options{}.timeout.count()};

 private:
  static bool are_equal(abi::setting a, abi::setting b) {
    return a.number == b.number && std::string_view{a.letters.data, a.letters.length} ==
                                       std::string_view{b.letters.data, b.letters.length};
  }
};

BUSYTIME_END_DETAIL
