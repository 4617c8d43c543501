// Estimates for the untraced turns, against the truth of programs that are acted out.
#include <busytime/detail/formats/csv.hpp>
#include <busytime/detail/formats/html/data.hpp>
#include <busytime/detail/formats/prometheus/text.hpp>
#include <busytime/report/write.hpp>
#include <nlohmann/json.hpp>
#include <random>

#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinRel;

constexpr nanoseconds second = 1000 * ms;

enum class schedule : std::uint8_t { by_hand, sample, budget };

/// A program on one thread whose kernels it waits for, and the turns that capture would take.
class turn_taker {
 public:
  explicit turn_taker(schedule plan = schedule::by_hand, std::uint64_t seed = 1)
      : analysis{{origin}, true}, plan_{plan}, random_{seed} {
    change_at_ = plan == schedule::by_hand ? never : plan == schedule::sample ? turn : 2 * second;
  }

  nanoseconds between(nanoseconds low, nanoseconds high) {
    return low + static_cast<nanoseconds>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }

  void open(const std::string& name) {
    if (plan_ == schedule::budget && out.now >= change_at_) change_turn();
    path_.push_back(name);
    out.open(name);
    ++calls[joined(path_)];
  }

  void close() {
    out.close();
    path_.pop_back();
  }

  void kernel(nanoseconds length) {
    if (is_traced_) out.launch({}, kernel_, out.now + 5 * us, out.now + 5 * us + length);
    if (path_.empty()) busy["(unscoped)"] += length;
    for (busytime::scope_path path = path_; !path.empty(); path.pop_back())
      busy[joined(path)] += length;
    wait(length + 10 * us);
  }

  void call(const std::string& name, nanoseconds length, int kernels = 1) {
    open(name);
    for (int i = 0; i < kernels; ++i) kernel(length / kernels);
    close();
  }

  void wait(nanoseconds length) {
    const nanoseconds until = out.now + length;
    while (plan_ == schedule::sample && change_at_ <= until) {
      out.now = std::max(out.now, change_at_);
      change_turn();
    }
    out.now = std::max(out.now, until);
  }

  void change_turn() {
    is_traced_ = !is_traced_;
    out.note(is_traced_ ? note_item{resume_note{}} : pause_note{pause_note::untraced_turn});
    if (plan_ == schedule::budget) {
      const bool is_long = between(0, 9) == 0;
      change_at_ = out.now + (is_traced_ ? between(30 * ms, is_long ? second : 150 * ms)
                                         : between(second, 7 * second));
    } else if (plan_ == schedule::sample) {
      change_at_ = is_traced_ ? change_at_ + turn : ++periods_ * second + between(0, 9) * turn;
    }
    // Records come while the next turn is under way.
    if (is_traced_ && between(0, 1) == 0) deliver();
  }

  void deliver() {
    const nanoseconds now = out.now;
    batch next = out.next_batch();
    out.now = now;
    analysis.ingest(next);
  }

  busytime::report report() {
    deliver();
    return analysis.report();
  }

  record_writer out;
  test_analyzer analysis;
  nanoseconds phase = 0;  ///< of a periodic load
  std::map<std::string, nanoseconds> busy;
  std::map<std::string, std::uint64_t> calls;

 private:
  static constexpr nanoseconds turn = 100 * ms;

  schedule plan_;
  std::mt19937_64 random_;
  record_writer::work kernel_ = out.kernel("work");
  busytime::scope_path path_;
  nanoseconds change_at_, periods_ = 0;
  bool is_traced_ = true;
};

busytime::estimated_totals estimate(const busytime::report& in, const char* path) {
  return row(in, path).estimated.value();
}

double share_of(busytime::duration time, nanoseconds truth) {
  return static_cast<double>(ns(time)) / static_cast<double>(truth);
}

void steady(turn_taker& run) {
  run.call("step", run.between(10 * ms, 30 * ms), 2);
  run.kernel(run.between(ms, 2 * ms));
}

void periodic(turn_taker& run) {
  run.call("step", run.between(20 * ms, 40 * ms), 4);
  run.kernel(run.between(ms, 2 * ms));
  run.wait(second - (run.out.now + run.phase) % second);
}

/// The calls of one burst are alike, and differ from those of the next.
void bursty(turn_taker& run) {
  const nanoseconds length = run.between(4 * ms, 12 * ms);
  for (nanoseconds left = run.between(5, 80); left > 0; --left) {
    run.call("step", run.between(length / 2, length * 3 / 2));
    run.kernel(run.between(ms / 2, ms));
  }
  run.wait(run.between(0, 2 * second));
}

/// Most of the time is in calls that no turn of 100 ms can hold.
void mixed(turn_taker& run) {
  run.between(0, 9) == 0 ? run.call("step", 300 * ms, 20) : run.call("step", 10 * ms);
  run.kernel(ms);
}

void drifting(turn_taker& run) {
  run.call("step", run.between(8 * ms, 12 * ms) + run.out.now / 3000);
  run.kernel(ms);
}

struct load {
  const char* name;
  void (*round)(turn_taker&);
  double widest;  ///< the most that the median margin may be, as a share of the truth
};

struct tally {
  std::size_t within = 0;
  std::vector<double> margins;
};

TEST_CASE("the truth lies within the margin in nine trials of ten") {
  const schedule plan = GENERATE(schedule::sample, schedule::budget);
  const load each = GENERATE(load{"steady", steady, 0.12}, load{"periodic", periodic, 0.35},
                             load{"bursty", bursty, 0.35}, load{"mixed", mixed, 0.9},
                             load{"drifting", drifting, 0.12});
  tally of_steps, of_outermost;
  for (std::uint64_t trial = 0; trial < 100; ++trial) {
    turn_taker run{plan, trial};
    const bool has_main = trial % 2 == 0;
    if (has_main) run.open("main");
    run.kernel(20 * ms);
    run.call("step", 60 * ms);
    run.phase = run.between(0, second - 1);
    while (run.out.now < 60 * second) each.round(run);
    const busytime::report result = run.report();
    for (const auto& [path, truth] : run.busy) {
      const busytime::estimated_totals got = estimate(result, path.c_str());
      REQUIRE(got.calls.value_or(0) == run.calls[path]);
      tally& into = path == "main" || path == "(unscoped)" ? of_outermost : of_steps;
      into.within += got.margin && std::abs(ns(got.busy) - truth) <= ns(got.margin) ? 1U : 0U;
      into.margins.push_back(got.margin ? share_of(*got.margin, truth) : 10);
    }
    if (has_main) REQUIRE(estimate(result, "main").busy > estimate(result, "main/step").busy);
  }
  CAPTURE(each.name, plan);
  for (tally* got : {&of_steps, &of_outermost}) {
    REQUIRE(got->margins.size() == 100);
    std::sort(got->margins.begin(), got->margins.end());
    CHECK(got->within >= 90);
    CHECK(got->margins[50] < each.widest);
  }
}

/// Ends a turn after the calls.
void turn_of(turn_taker& run, int calls, nanoseconds length = ms) {
  for (int i = 0; i < calls; ++i) run.call("step", length);
  run.change_turn();
}

TEST_CASE_METHOD(turn_taker,
                 "calls and host time are counted in untraced turns, but not in pauses") {
  turn_of(*this, 10);
  for (int i = 0; i < 30; ++i) call("step", ms);
  call("rare", ms);
  out.note(pause_note{});
  for (int i = 0; i < 500; ++i) call("step", ms);
  call("paused", ms);
  const busytime::report got = report();
  const busytime::scope_row& step = row(got, "step");
  CHECK(step.calls == 10);
  CHECK(ns(step.busy) == 10 * ms);
  CHECK(step.untraced_calls == 30);
  CHECK_THAT(step.untraced_host / step.host, WithinRel(3, 0.01));
  CHECK(estimate(got, "step").calls == 40U);
  CHECK(estimate(got, "step").operations == 40);
  CHECK(ns(estimate(got, "step").busy) == 40 * ms);
  CHECK_FALSE(estimate(got, "step").margin);
  CHECK(got.find("paused") == nullptr);

  const busytime::scope_row& rare = row(got, "rare");
  CHECK(rare.untraced_calls == 1);
  CHECK_FALSE(rare.busy);
  CHECK_FALSE(rare.estimated);
  CHECK(rare.reason == "none of it lay in a traced turn");
}

TEST_CASE_METHOD(turn_taker, "start-up is counted once, and stands for nothing else") {
  kernel(50 * ms);
  call("load", 70 * ms);
  turn_of(*this, 1000, 3 * ms);
  for (int i = 0; i < 40; ++i) turn_of(*this, i % 2 == 0 ? 1000 : 10);
  const busytime::report got = report();
  for (const char* path : {"(unscoped)", "load", "step"}) {
    CAPTURE(path);
    CHECK_THAT(share_of(estimate(got, path).busy, busy[path]), WithinRel(1, 1e-6));
    CHECK(ns(estimate(got, path).margin) < us);
  }
}

TEST_CASE_METHOD(turn_taker, "a warm-up fades even if there is only the first turn") {
  call("step", 200 * ms);
  turn_of(*this, 100);
  turn_of(*this, 5000);
  CHECK_THAT(share_of(estimate(report(), "step").busy, busy["step"]), WithinRel(1, 0.01));
}

TEST_CASE_METHOD(turn_taker, "one long call in the first turn does not make a scope long") {
  call("step", ms);
  open("step");
  wait(90 * ms);
  change_turn();
  close();
  turn_of(*this, 99);
  CHECK_THAT(share_of(estimate(report(), "step").busy, 100 * ms), WithinRel(1, 0.01));
}

TEST_CASE_METHOD(turn_taker, "the turns before a reset serve only until there is a later one") {
  for (int i = 0; i < 5; ++i) turn_of(*this, 20);
  out.note(reset_note{});
  turn_of(*this, 100);
  CHECK(ns(estimate(report(), "step").busy) == 100 * ms);
  turn_of(*this, 20, 3 * ms);
  wait(second);
  out.note(reset_note{});
  turn_of(*this, 100, 2 * ms);
  turn_of(*this, 20, 2 * ms);
  wait(second);
  CHECK(estimate(report(), "step").calls == 120U);
  CHECK(ns(estimate(report(), "step").busy) == 240 * ms);
}

TEST_CASE_METHOD(turn_taker, "a long scope has the estimates of the scopes inside it") {
  open("main");
  for (int i = 0; i < 9; ++i) {
    turn_of(*this, i % 2 == 0 ? 20 : 100);
    if (i % 2 == 0) wait(3 * second);
  }
  CHECK(ns(estimate(report(), "main").busy) == busy["main"]);
  CHECK(estimate(report(), "main").calls == 1U);
  CHECK(estimate(report(), "main").margin);
  call("rare", ms);
  CHECK_FALSE(estimate(report(), "main").margin);
  CHECK_THAT(row(report(), "main").reason, ContainsSubstring("scopes that were never traced"));
}

TEST_CASE_METHOD(turn_taker, "a numbered scope that was never traced is estimated by its family") {
  call("request 1", 2 * ms);
  change_turn();
  call("request 2", 2 * ms);
  CHECK(ns(estimate(report(), "request 2").busy) == 2 * ms);
  CHECK_FALSE(estimate(report(), "request 2").margin);
}

TEST_CASE_METHOD(turn_taker, "replays of a captured scope follow the scope that launches them") {
  out.note(graph_created_note{1});
  out.open("layer");
  out.note(node_created_note{pair_key(1, 0)});
  out.close();
  out.note(graph_created_note{2});
  out.note(node_cloned_note{pair_key(2, 0), pair_key(1, 0)});
  const record_writer::work node = out.kernel("node");
  for (int i = 0; i < 600; ++i) {
    open("token");
    if (i % 100 < 10) {
      const std::uint32_t id = out.submit({}, enter_note::submits | enter_note::kernels, us, 2);
      out.ran(id, {}, node, out.now, out.now + ms, pair_key(2, 0));
    }
    wait(2 * ms);
    close();
    if (i % 100 == 9 || i % 100 == 99) change_turn();
  }
  const busytime::report got = report();
  CHECK(row(got, "token/layer").calls == 60);
  CHECK(estimate(got, "token/layer").calls == 600U);
  CHECK(ns(estimate(got, "token/layer").busy) == 600 * ms);
  CHECK(ns(estimate(got, "token").busy) == 600 * ms);
}

TEST_CASE("intervals that are shorter than the time between turns have the right estimates") {
  turn_taker run{GENERATE(schedule::sample, schedule::budget)};
  const bool has_main = GENERATE(false, true);
  const char* outer = has_main ? "main" : "(unscoped)";
  const char* inner = has_main ? "main/step" : "step";
  const std::uint32_t id = run.analysis.open_interval();
  if (has_main) run.open("main");
  output::metric_totals metrics;
  std::map<std::string, nanoseconds> sums;
  int without_traced_turn = 0;
  for (int reading = 1; reading <= 150; ++reading) {
    const auto before = run.busy;
    for (int i = 0; i < 40; ++i) {
      run.call("step", 4 * ms);
      run.kernel(ms);
    }
    run.deliver();
    const busytime::report part = run.analysis.next_interval(id, reading == 150);
    metrics.add(part);
    for (const char* path : {outer, inner}) sums[path] += ns(estimate(part, path).busy);
    if (part.observed.count() > 0) continue;
    ++without_traced_turn;
    for (const char* path : {outer, inner}) {
      CAPTURE(reading, path);
      const nanoseconds truth = run.busy[path] - before.at(path);
      CHECK_THAT(share_of(estimate(part, path).busy, truth), WithinRel(1, 0.06));
    }
    const auto line = nlohmann::json::parse(busytime::to_json(part));
    CHECK(line.at("scopes").at(has_main ? 1 : 0).at("estimated").at("calls") == 40);
  }
  CHECK(without_traced_turn > 75);
  for (const char* path : {outer, inner})
    CHECK_THAT(share_of(to_duration(sums[path]), run.busy[path]), WithinRel(1, 0.01));

  std::string text;
  output::write_metrics(text, metrics, "", false);
  const auto series = [&](const std::string& name) {
    const std::string start = "busytime_scope_" + name + "_total{scope=\"" + inner + "\"} ";
    REQUIRE_THAT(text, ContainsSubstring(start));
    return std::stod(text.substr(text.find(start) + start.size()));
  };
  CHECK_THAT(series("estimated_busy_seconds"), WithinRel(24, 0.01));
  CHECK(series("estimated_calls") == 6000);
  CHECK(series("calls") + series("untraced_calls") == 6000);
}

TEST_CASE_METHOD(turn_taker,
                 "every format has the cost and the estimates, and the text leads with them") {
  for (int i = 0; i < 5; ++i) turn_of(*this, i % 2 == 0 ? 10 : 35);
  call("rare", ms);
  wait(second);
  busytime::report got = report();
  got.cost = {0.02, 0.031, to_duration(31 * ms), 3, "no safe point came"};
  const std::string text = busytime::to_text(got);
  CHECK_THAT(text, ContainsSubstring("cost: 3.1% of the wall time (31.0 ms) in 3 traced turns; the "
                                     "budget of 2.0% was not held: no safe"));
  CHECK_THAT(text,
             ContainsSubstring(
                 "estimated totals  calls  operations     busy  margin  busy/call     host\n"
                 "step                100        ~100  ~100 ms       0   ~1.00 ms   101 ms\n"
                 "rare                  1         n/a      n/a     n/a        n/a  1.01 ms\n"));
  CHECK(text.find("estimated totals") < text.find("GPU 0"));
  CHECK_THAT(output::page_data{got}.text(),
             ContainsSubstring("\"estimates\":\"cost: 3.1%") && ContainsSubstring("~100 ms"));
  CHECK_THAT(output::csv_report(got),
             ContainsSubstring("estimated_margin_ns,untraced_calls,untraced_host_ns") &&
                 ContainsSubstring(",100,100,100000000,0,70,"));
  CHECK_THAT(output::prometheus_report(got, "", {}),
             ContainsSubstring("busytime_cost_ratio 0.031\n") &&
                 ContainsSubstring("# TYPE busytime_cost_seconds gauge\n"));
  CHECK(nlohmann::json::parse(busytime::to_json(got)).at("cost").at("ns") == 31 * ms);
}

}  // namespace
}  // namespace sim
