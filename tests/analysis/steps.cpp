// Steps in programs without scopes, against the loops that the tests act out.
#include <random>

#include "long_run.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

/// Launches take 10 us each, and their work 5 us unless it says otherwise.
struct program : long_run {
  work wide_kernel(const std::string& name, std::uint32_t registers = 32) {
    work_record made{work_kind::kernel, text(name), text("warps"), 0, {1000 + size32(works), 1, 1}};
    made.block = {256, 1, 1};
    made.registers = registers;
    return {define(made), full_device};
  }

  void run(const std::string& name, nanoseconds length = 5 * us) {
    const bool is_copy = name == "HtoD" || name == "DtoH";
    if (works.count(name) == 0) works[name] = is_copy ? copy(name, 64) : wide_kernel(name);
    const nanoseconds start = std::max(now + 4 * us, free_from);
    free_from = start + length;
    launch({}, works[name], start, free_from);
    now = std::max(now + 7 * us, free_from);
    ++operations;
    if (out.operations.size() >= batch_size) deliver();
  }

  void run_all(std::initializer_list<const char*> names) {
    for (const char* name : names) run(name);
  }

  void layers(int count, const std::string& product = "gemm") {
    for (int i = 0; i < count; ++i) {
      run_all({"norm", product.c_str(), "attention", product.c_str(), "add"});
      run_all({"norm", product.c_str(), "gelu", product.c_str(), "add"});
    }
  }

  /// 12 + 25 * `depth` launches.
  void train(int depth = 6) {
    run("embed");
    layers(depth);
    run_all({"norm", "gemm", "loss", "fill"});
    thread = 1;
    run_all({"loss'", "gemm'", "gemm'"});
    for (int i = 0; i < 3 * depth; ++i) run_all({"gemm'", "gemm'", "sum", "gelu'", "norm'"});
    run("embed'");
    thread = 0;
    run_all({"scale", "lerp", "update"});
  }

  void load_weights() {
    for (int i = 0; i < 200; ++i) run("HtoD", 20 * us);
  }

  std::map<std::string, work> works;
  nanoseconds free_from = 0;
  std::uint64_t operations = 0;
  std::size_t batch_size = 1000;
};

std::uint64_t steps_in(const busytime::report& report, const char* path = "(step)") {
  return report.find(path) != nullptr ? report.find(path)->calls : 0;
}

TEST_CASE_METHOD(program, "a step holds its layers, and both threads' launches") {
  load_weights();
  for (int i = 0; i < 30; ++i) train();
  const busytime::report report = finish();
  const busytime::scope_row& steps = row(report, "(step)");
  CHECK(steps.calls == 30);
  CHECK(steps.operations == 30 * 162);
  CHECK(ns(steps.busy) == 30 * 162 * 5 * us);
  CHECK(ns(steps.busy_per_call.value().median) == 162 * 5 * us);
  CHECK(ns(steps.span) == ns(steps.busy) + ns(steps.gaps));
  CHECK(steps.kernels.at(0).name == "gemm'");
  CHECK(steps.kernels.at(0).calls == 30 * 38);
  CHECK(row(report, "(warm-up)").copies.at(0).calls == 200);
  CHECK(row(report, "(unscoped)").operations == operations);
  CHECK(report.devices.at(0).operations == operations);
}

TEST_CASE_METHOD(program, "no row claims a preempted time of 0 beside an unrecorded neighbour") {
  const bool is_alone = GENERATE(true, false);
  note(tracing_began_note{tracing_began_note::switches});
  for (int i = 0; i < 30; ++i) train();
  for (int i = 0; i < 3; ++i) {
    now += 100 * ms;
    deliver();
  }
  if (!is_alone) note(neighbours_note{500 * ms, 0, neighbours_note::busy});
  const busytime::report report = finish();
  CHECK(report.preempted_reason.empty() == is_alone);
  CHECK(row(report, "(step)").preempted.has_value() == is_alone);
  CHECK(row(report, "(unscoped)").preempted.has_value() == is_alone);
}

TEST_CASE_METHOD(program, "logging, epochs and their evaluation are not steps") {
  const int log_every = GENERATE(1, 2, 3, 10);
  for (int epoch = 0; epoch < 6; ++epoch) {
    for (int i = 0; i < 12; ++i) {
      run_all({"HtoD", "HtoD"});
      train();
      if (i % log_every == 0) run_all({"mean", "DtoH"});
    }
    for (int i = 0; i < 5; ++i) {
      run_all({"HtoD", "HtoD", "embed"});
      layers(6);
      run_all({"argmax", "DtoH"});
    }
  }
  CHECK(steps_in(finish()) == 72);
}

TEST_CASE_METHOD(program, "a token is a step, whichever kernels its length takes") {
  const int depth = GENERATE(2, 12, 80);
  for (int call = 0; call < 5; ++call) {
    run_all({"HtoD", "arange", "mask"});
    for (int token = 0; token < 24; ++token) {
      run("embed");
      layers(depth, token == 0 ? "gemm" : "gemv " + std::to_string(token / 10));
      run_all({"norm", "head", "argmax", "DtoH"});
    }
  }
  CHECK(steps_in(finish()) == 120);
}

TEST_CASE_METHOD(program, "a read before the first layer does not make layers the steps") {
  for (int token = 0; token < 30; ++token) {
    run_all({"embed", "mask", "DtoH"});
    layers(6);
    for (int i = 0; i < 30; ++i) run("sample " + std::to_string(i));
  }
  CHECK(steps_in(finish()) == 30);
}

TEST_CASE_METHOD(program, "a step stays one when its kernels change from each to the next") {
  for (int i = 0; i < 30; ++i) {
    layers(2, i % 2 == 0 ? "even" : "odd");
    run("gemm " + std::to_string(i));
    train();
  }
  CHECK(steps_in(finish()) == 30);
}

TEST_CASE_METHOD(program, "a solver's step is its iteration, and not the way to the next check") {
  const int check_every = GENERATE(1, 5, 25, 200);
  const bool is_one_kernel = GENERATE(false, true);
  run_all({"HtoD", "init"});
  for (int i = 1; i <= 1000; ++i) {
    run("sweep", 50 * us);
    if (!is_one_kernel) run_all({"halo", "halo"});
    if (i % check_every == 0) run_all({"residual", "DtoH"});
  }
  run("DtoH");
  CHECK(steps_in(finish()) == 1000);
}

TEST_CASE_METHOD(program, "a graph's launch is a step, whatever repeats in it") {
  note(graph_created_note{7});
  for (std::uint32_t i = 0; i < 50; ++i) note(node_created_note{pair_key(7, i)});
  for (int i = 0; i < 40; ++i) {
    const std::uint32_t replay = submit({}, enter_note::submits | enter_note::kernels, 3 * us, 7);
    for (std::uint32_t node = 0; node < 50; ++node, now += 3 * us)
      ran(replay, {}, job, now + us, now + 3 * us, pair_key(7, node));
    if (i % 10 == 9) run_all({"sum", "scale"});
  }
  CHECK(steps_in(finish()) == 40);
}

TEST_CASE("a program that does not repeat has no steps") {
  for (const unsigned kinds : {3U, 5U, 12U, 40U, 1000U}) {
    for (unsigned seed = 0; seed < 8; ++seed) {
      program random;
      std::mt19937 dice{seed};
      for (unsigned i = 0; i < 20U << seed; ++i) random.run("k" + std::to_string(dice() % kinds));
      CAPTURE(kinds, seed);
      CHECK(random.finish().scopes.size() == 1);
    }
  }
  program brief_loop;
  brief_loop.load_weights();
  for (const char* name : {"sort", "scan", "join"}) brief_loop.run(name, 20 * ms);
  CHECK(brief_loop.finish().scopes.size() == 1);
}

TEST_CASE_METHOD(program,
                 "a scope of the program's own rules steps out, and a library's does not") {
  const bool is_own = GENERATE(true, false);
  for (int i = 0; i < 10; ++i) {
    open("range");
    if (!is_own && i == 0) out.sites.back().domain = "CCCL";
    run("sort");
    close();
    run("scan");
  }
  const busytime::report report = finish();
  CHECK(steps_in(report) == (is_own ? 0 : 10));
  CHECK(row(report, "range").calls == 10);
  const busytime::slice& sorting = row(report, "range").slowest.value().slices.back();
  CHECK(joined(report.scopes.at(sorting.scope).path) == "range");
}

TEST_CASE_METHOD(program, "the warm-up is set apart, and makes no finding but its own") {
  load_weights();
  for (int i = 0; i < 40; ++i) {
    for (const char* name : {"first", "second", "third", "fourth", "fifth", "sixth"}) {
      if (i < 12) now += 30 * ms;
      run(name, ms);
    }
  }
  const busytime::report report = finish();
  CHECK(steps_in(report, "(warm-up)/(step)") == 12);
  CHECK(steps_in(report) == 28);
  const busytime::device_account& account = report.devices.at(0).account.value();
  CHECK(ns(account.idle) < ms);
  CHECK(ns(account.kernels) > 26 * 6 * ms);
  CHECK(ns(report.devices.at(0).busy) == 244 * ms);
  CHECK(report.kernels.at(0).calls == 40);
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].kind == "slow_first_call");
  CHECK(std::abs(ns(report.findings[0].at_stake) - 71 * 30 * ms) <= 31 * ms);
}

TEST_CASE_METHOD(program, "a long loop before the steps is no warm-up, nor a late pause") {
  for (int i = 0; i < 100; ++i) run("prepare", 300 * us);
  for (int i = 0; i < 100; ++i) {
    if (i == 20) now += 1000 * ms;
    run("solve", ms);
  }
  const busytime::report report = finish();
  CHECK(steps_in(report) == 100);
  CHECK(report.find("(warm-up)") == nullptr);
  CHECK(ns(report.devices.at(0).account.value().kernels) == 130 * ms);
}

TEST_CASE_METHOD(program, "the upload of weights is warm-up, however long it takes") {
  for (int i = 0; i < 100; ++i) run("HtoD", ms);
  for (int i = 0; i < 1000; ++i) run("solve", 15 * us);
  CHECK(row(finish(), "(warm-up)").operations == 100);
}

TEST_CASE_METHOD(program, "steps that a pause cuts are left out, and a reset starts anew") {
  for (int i = 0; i < 50; ++i) train();
  note(reset_note{});
  for (int i = 0; i < 60; ++i) {
    run_all({"a", "b", "c"});
    if (i % 20 == 10) note(pause_note{pause_note::listening});
    if (i % 20 == 15) note(resume_note{resume_note::listening});
    run_all({"d", "e", "f"});
  }
  const busytime::report report = finish();
  CHECK(steps_in(report) == 60 - 3 * 6);
  CHECK(ns(row(report, "(step)").busy_per_call.value().min) == 30 * us);
}

TEST_CASE_METHOD(program, "a long run keeps every step in flat memory, whenever it is read") {
  batch_size = 7777;
  load_weights();
  int made = 0;
  const auto one_step = [&] {
    train();
    if (++made % 7 == 0) run("DtoH");
    if (made % 500 == 0) CHECK(steps_in(finish()) == static_cast<std::uint64_t>(made));
  };
  CHECK(growth(1000, one_step) < flat);
  CHECK(row(finish(), "(step)").operations == operations - 200);
}

TEST_CASE_METHOD(program, "the steps follow a program that moves on to a longer loop") {
  for (int i = 0; i < 140000; ++i) run("tune");
  for (int i = 0; i < 2500; ++i) train();
  const busytime::report report = finish();
  CHECK(row(report, "(step)").operations == 162 * steps_in(report));
  CHECK(steps_in(report) > 1500);
  CHECK(ns(report.devices.at(0).account.value().kernels) == ns(report.devices.at(0).busy));
}

TEST_CASE_METHOD(program, "kernels of one name and different code have a row each") {
  for (const std::uint32_t registers : {96U, 168U, 96U}) {
    const std::string variant = std::to_string(operations);
    const work made = wide_kernel("matmul", registers);
    works[variant] = made;
    run(variant);
  }
  run("other", us);
  const busytime::report report = finish();
  REQUIRE(report.kernels.size() == 3);
  CHECK(report.kernels[0].variant == "96 registers");
  CHECK(report.kernels[0].launches.size() == 2);
  CHECK(report.kernels[1].name == "matmul");
  CHECK(report.kernels[1].variant == "168 registers");
  CHECK(report.kernels[2].variant.empty());
}

}  // namespace
}  // namespace sim
