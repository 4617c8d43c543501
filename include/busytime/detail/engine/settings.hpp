// Reads the environment's switches over the program's options.
#pragma once

#include <atomic>
#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include "../../options.hpp"
#include "../base/mutex.hpp"
#include "../base/unicode.hpp"
#include "../formats/formats.hpp"
#include "../os/process.hpp"
#include "window_setting.hpp"

BUSYTIME_BEGIN_DETAIL

inline std::optional<std::uint32_t> whole_number(const std::string& text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline std::vector<std::string> report_targets(const std::string& list) {
  std::vector<std::string> targets;
  for (std::size_t from = 0; from < list.size();) {
    const std::size_t to = std::min(list.find(',', from), list.size());
    const std::size_t first = list.find_first_not_of(' ', from);
    if (first < to)
      targets.push_back(list.substr(first, list.find_last_not_of(' ', to - 1) + 1 - first));
    from = to + 1;
  }
  return targets;
}

/// Options with the environment laid over them. A bad value is named and has no effect.
class settings_reader {
 public:
  explicit settings_reader(options chosen) : values{std::move(chosen)} {
    if (values.sample == 0) {
      problems.emplace_back("options::sample is ignored: expected at least 1");
      values.sample = 1;
    }
    if (!(values.timeout.count() >= 0)) {
      problems.emplace_back("options::timeout is ignored: expected 0 or more");
      values.timeout = options{}.timeout;
    }
    read_mode();
    read_flag("BUSYTIME_NVTX", "import", values.import_nvtx);
    read_flag("BUSYTIME_API", environment("BUSYTIME_API") == "all" ? "all" : "1", values.api);
    read_flag("BUSYTIME_UNIFIED_MEMORY", "1", values.unified_memory);
    read_flag("BUSYTIME_TIMELINE", "1", values.timeline);
    if (const auto windows = read_number("BUSYTIME_SAMPLE", 1)) values.sample = *windows;
    if (const auto time = read_number("BUSYTIME_TIMEOUT_MS", 0)) values.timeout = duration{*time};
    read_text("BUSYTIME_REPORT", values.report);
    read_text("BUSYTIME_CUPTI", values.cupti);
    read_text("BUSYTIME_RECORD", values.record);
    read_window();
    read_flag("BUSYTIME_FULL", "1", values.text.full);
    if (const auto levels = read_number("BUSYTIME_DEPTH", 0)) values.text.depth = *levels;
    read_text("BUSYTIME_FILTER", values.text.filter);
    read_text("BUSYTIME_DOMAIN", values.text.domain);
    if (const auto time = read_number("BUSYTIME_EVERY_MS", 0)) values.every_ms = *time;
    read_graphs();
    if (const auto replays = read_number("BUSYTIME_GRAPH_NODES_EVERY", 0)) {
      values.graph_nodes_every = *replays;
    }
    read_flag("BUSYTIME_COUNTERS", "1", values.counters);
    if (const auto time = read_number("BUSYTIME_COUNTERS_INTERVAL_US", 0)) {
      values.counters_interval_us = *time;
    }
    read_flag("BUSYTIME_ENERGY", "1", values.energy);
    read_flag("BUSYTIME_MEMORY", "1", values.memory);
    read_flag("BUSYTIME_HOST", "1", values.host);
    read_flag("BUSYTIME_ARGUMENTS", "1", values.arguments);
    read_detach();
    for (const std::string& target : report_targets(values.report)) {
      if (needs_timeline(target)) values.timeline = true;
    }
  }

  options values;
  std::vector<std::string> problems;

 private:
  void refuse(const char* name, const std::string& expected) {
    problems.push_back(std::string{name} + "=" + printable(environment(name)) +
                       " is ignored: expected " + expected);
  }

  void read_mode() {
    const std::string value = environment("BUSYTIME");
    if (value == "on" || value == "1") {
      values.mode = mode::on;
    } else if (value == "off" || value == "0") {
      values.mode = mode::off;
    } else if (value == "events") {
      values.mode = mode::events;
    } else if (!value.empty()) {
      refuse("BUSYTIME", "on, events or off");
    }
  }

  void read_graphs() {
    const std::string value = environment("BUSYTIME_GRAPHS");
    if (value == "nodes" || value == "whole") {
      values.graphs = value == "whole" ? graph_tracing::whole : graph_tracing::nodes;
    } else if (!value.empty()) {
      refuse("BUSYTIME_GRAPHS", "nodes or whole");
    }
  }

  void read_detach() {
    values.detach |= values.detach_records;
    const std::string value = environment("BUSYTIME_DETACH");
    if (value == "records" || value == "1" || value == "on" || value == "0" || value == "off") {
      values.detach = value != "0" && value != "off";
      values.detach_records = value == "records";
    } else if (!value.empty()) {
      refuse("BUSYTIME_DETACH", "1, records or 0");
    }
    const char* why = values.graphs == graph_tracing::whole
                          ? "a graph that was traced whole faults once CUPTI has gone"
                      : values.counters ? "the sampling of BUSYTIME_COUNTERS needs CUPTI to stay"
                                        : nullptr;
    if (why == nullptr || !values.detach) return;
    values.detach = values.detach_records = false;
    problems.push_back(
        concat({value.empty() ? "detaching is off: " : "BUSYTIME_DETACH is ignored: ", why}));
  }

  void read_window() {
    if (!window_setting::parse(values.window)) {
      problems.push_back(
          concat({"options::window is ignored: expected ", window_setting::expected}));
      values.window.clear();
    }
    if (window_setting::parse(environment("BUSYTIME_WINDOW"))) {
      read_text("BUSYTIME_WINDOW", values.window);
    } else {
      refuse("BUSYTIME_WINDOW", window_setting::expected);
    }
  }

  void read_flag(const char* name, const std::string& yes, bool& flag) {
    const std::string value = environment(name);
    if (value == yes || value == "1" || value == "on") {
      flag = true;
    } else if (value == "0" || value == "off") {
      flag = false;
    } else if (!value.empty()) {
      refuse(name, yes + " or 0");
    }
  }

  std::optional<std::uint32_t> read_number(const char* name, std::uint32_t least) {
    const std::string value = environment(name);
    const std::optional<std::uint32_t> number = whole_number(value);
    if (number && *number >= least) return number;
    if (!value.empty()) refuse(name, "a whole number from " + std::to_string(least));
    return std::nullopt;
  }

  static void read_text(const char* name, std::string& text) {
    if (std::string value = environment(name); !value.empty()) text = std::move(value);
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
    return chosen.mode == fixed.mode &&
           agree(chosen.text, fixed.text, &text_options::full, &text_options::depth,
                 &text_options::filter, &text_options::domain) &&
           agree(chosen, fixed, &options::import_nvtx, &options::api, &options::unified_memory,
                 &options::timeline, &options::sample, &options::cupti, &options::record,
                 &options::window, &options::every_ms, &options::graphs, &options::detach,
                 &options::counters, &options::counters_interval_us, &options::energy,
                 &options::memory, &options::host, &options::graph_nodes_every,
                 &options::detach_records, &options::arguments);
  }

  const options fixed;  ///< as they were at the start
  locked<std::string> report;
  std::atomic<bool> has_report{false};  ///< for where no lock may be taken
  std::atomic<double> timeout_ms{options{}.timeout.count()};

 private:
  template <class Options, class... Member>
  static bool agree(const Options& chosen, const Options& own, Member... member) {
    const Options unset;
    return ((chosen.*member == own.*member || chosen.*member == unset.*member) && ...);
  }
};

BUSYTIME_END_DETAIL
