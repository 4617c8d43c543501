// What-if and the critical path, against running the simulated program again with the change.
#include <busytime/report/write.hpp>

#include "rerun_program.hpp"
#include "simulator.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

constexpr stream side{2};

double length_of(const simulation& run) {
  nanoseconds first = never, last = 0;
  for (const true_operation& op : run.operations) {
    first = std::min(first, op.start);
    last = std::max(last, op.end);
  }
  return static_cast<double>(last - first) / ms;
}

TEST_CASE("what-if agrees with a rerun of random programs in which a kernel is twice as fast") {
  double errors = 0, gains = 0;
  std::uint64_t far_off = 0;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    const simulation run = simulate_plainly(seed, 600, "");
    test_analyzer analysis;
    for (const batch& next : deliver(run.records, seed)) analysis.ingest(next);
    const busytime::report got = analysis.report();
    for (const char* kernel : {"small", "other", "full"}) {
      const double truth = length_of(run) - length_of(simulate_plainly(seed, 600, kernel));
      const busytime::what_if_figures figures = got.what_if(kernel).value();
      CAPTURE(seed, kernel, truth, length_of(run));
      far_off += std::abs(figures.gain.value().count() - truth) > 0.05 * length_of(run) ? 1 : 0;
      CHECK(figures.gain->count() <= figures.critical.count() / 2 + 1e-3);
      errors += std::abs(figures.gain->count() - truth);
      gains += std::abs(truth);
    }
  }
  CAPTURE(errors, gains);
  CHECK(errors < 0.15 * gains);
  // A rerun can reorder the kernels that compete for the SMs, which the model does not.
  CHECK(far_off <= 3 * seeds() / 20);
}

TEST_CASE("work gains only as far as it is on the critical path") {
  const auto [length, share] = GENERATE(table<nanoseconds, double>({{4, 0}, {12, 2}, {30, 15}}));
  const rerun run{[length = length](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.follow({}, side);
          it.in("branch",
                [&] { it.run(it.shaped("left", 100), it.halved(length * 100 * us), side); });
          it.run(it.shaped("right", 100), 1 * ms);
          it.follow(side, {});
          it.run("join", 100 * us);
        },
        10);
  }};
  CHECK(run.gain == Approx(share).margin(0.02));
  CHECK(run.what_if("left") == Approx(run.gain).margin(0.02));
  CHECK(run.what_if("step/branch") == Approx(run.gain).margin(0.02));
  CHECK((ns(row(run.got, "step/branch").what_if->critical) > ms) == (length > 10));
  CHECK_FALSE(run.got.what_if("lef").has_value());
}

TEST_CASE("a scope's host code counts, unless the GPU hides it") {
  const bool waits = GENERATE(true, false);
  const rerun run{[&](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.run("solve", 1 * ms);
          if (waits) it.wait();
          it.in("load", [&] { it.compute(it.halved(600 * us)); });
        },
        100);
  }};
  CHECK(run.gain == Approx(waits ? 29.7 : 0).margin(0.01));
  CHECK(run.what_if("step/load") == Approx(run.gain).margin(0.01));
  CHECK(run.got.untraced.value().count() == Approx(run.untraced).epsilon(0.001));
}

TEST_CASE("a faster kernel gains nothing beyond the host's pace, in a run of any length") {
  const int launches = GENERATE(3000, 50000);
  const nanoseconds pace = GENERATE(5 * us, 27 * us, 50 * us);
  const rerun run{[&](rerun_program& it) {
    for (int i = 0; i < launches; ++i) {
      it.run("solve", it.halved(40 * us));
      it.compute(pace);
    }
  }};
  CAPTURE(launches, pace);
  CHECK(run.what_if("solve") == Approx(run.gain).margin(0.01 * run.untraced));
  CHECK(run.got.untraced.value().count() == Approx(run.untraced).epsilon(0.01));
}

TEST_CASE("a long run is replayed in pieces, which stand for all of it") {
  const rerun run{[](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.in("load", [&] { it.compute(2 * ms); });
          for (int i = 0; i < 50; ++i) it.run("solve", it.halved(60 * us));
          it.wait();
        },
        800);
  }};
  CHECK(run.what_if("solve") == Approx(run.gain).epsilon(0.02));
  CHECK(run.what_if("step/load") == Approx(800).epsilon(0.03));
  CHECK(run.found() == "synchronization:step");
  CHECK(run.stake() == Approx(1600).epsilon(0.02));
}

TEST_CASE("waits without a CUDA call are followed: for another thread, and for the GPU") {
  const rerun run{[](rerun_program& it) {
    it.in(
        "step",
        [&] {
          for (const int thread : {0, 1, 0}) {
            it.thread = static_cast<std::uint16_t>(thread);
            for (int i = 0; i < 20; ++i) {
              const auto work = [&] { it.compute(thread == 1 ? it.halved(40 * us) : 40 * us); };
              it.in(thread == 1 ? "backward" : "forward", work);
              it.run("small", 5 * us);
            }
          }
          it.run("large", 4 * ms);
          it.wait_unseen();
        },
        20);
  }};
  CHECK(run.what_if("backward") == Approx(run.gain).epsilon(0.1));
  CHECK(run.what_if("large") == Approx(40).epsilon(0.01));
}

TEST_CASE("the threads of a pool that upload in turn do not set the pace") {
  const rerun run{[](rerun_program& it) {
    for (int step = 0; step < 200; ++step) {
      it.thread = 0;
      it.in("prepare", [&] { it.compute(it.halved(400 * us)); });
      it.run("solve", 5 * us);
      for (int upload = 0; upload < 2; ++upload) {
        it.thread = static_cast<std::uint16_t>(1 + (2 * step + upload) % 8);
        it.transfer("HtoD", 1000, true);
      }
    }
  }};
  CHECK(run.what_if("prepare") == Approx(run.gain).epsilon(0.05));
  CHECK(run.got.untraced.value().count() == Approx(run.untraced).epsilon(0.01));
}

TEST_CASE("a pause is no part of the replay") {
  const rerun run{[](rerun_program& it) {
    for (int turn = 0; turn < 5; ++turn) {
      for (int i = 0; i < 10; ++i) it.run("solve", it.halved(1 * ms));
      it.wait();
      it.note(pause_note{});
      it.compute(100 * ms);
      it.note(resume_note{});
    }
  }};
  CHECK(run.what_if("solve") == Approx(run.gain));
  CHECK(run.got.untraced.value().count() == Approx(50).epsilon(0.01));
}

TEST_CASE("one line of the text names the critical path") {
  const rerun run{[](rerun_program& it) {
    for (int step = 0; step < 101; ++step) {
      it.in("solve", [&] { it.run("jacobi", 3 * ms); });
      it.in("aside", [&] { it.run(it.shaped("hidden", 1), 1 * ms, side); });
      it.wait();
      it.in("io", [&] { it.compute(1 * ms); });
    }
  }};
  CHECK_THAT(busytime::to_text(run.got),
             Catch::Matchers::ContainsSubstring("\ncritical path (gain at 2x): solve 75% (152 "
                                                "ms), io 25% (50.0 ms); kernel jacobi"));
}

}  // namespace
}  // namespace sim
