// The findings' stakes, against running the simulated program again with the remedy.
#include "rerun_program.hpp"
#include "simulator.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr stream copies{2}, legacy{3, 0, leave_note::legacy}, blocking{4, 0, leave_note::blocking};

run_record under_python() {
  run_record made{origin};
  made.python = true;
  return made;
}

TEST_CASE("copies that kernels could overlap gain no more than the shorter of the two takes") {
  const nanoseconds length = GENERATE(400 * us, 1100 * us);
  const rerun run{[&](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.in("upload",
                [&] { it.transfer("HtoD", 25000000, true, it.changed ? copies : stream{}); });
          if (it.changed) it.follow(copies, {});
          it.run("solve", length);
        },
        100);
  }};
  CHECK(run.found() == "serial_copy:step/upload");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.02));
}

TEST_CASE("copies that overlap already, or have no kernels to overlap, give no finding") {
  const bool has_kernels = GENERATE(true, false);
  const rerun run{[&](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.transfer("HtoD", 25000000, true, copies);
          it.follow(copies, {});
          has_kernels ? it.run("solve", 500 * us) : it.transfer("DtoH", 25000000, true, copies);
        },
        100);
  }};
  CHECK(run.found().empty());
}

TEST_CASE("uploads and downloads around a short kernel can overlap each other") {
  const rerun run{[](rerun_program& it) {
    for (std::uint32_t step = 0; step < 100; ++step) {
      const stream into{it.changed ? 10 + step % 4 : 1};
      it.transfer("HtoD", 10000000, true, into);
      it.run("solve", 20 * us, into);
      it.transfer("DtoH", 10000000, true, into);
    }
  }};
  CHECK(run.got.findings.at(0).kind == "serial_copy");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.1));
}

TEST_CASE("pageable copies outside a library's ranges are found after a warm-up") {
  const rerun run{[](rerun_program& it) {
    for (int step = 0; step < 100; ++step) {
      it.transfer("HtoD", 4000000, it.changed);
      it.in("sort", [&] { it.run("sort", 100 * us); });
      if (step == 0) it.compute(100 * ms);
    }
    it.out.sites.back().domain = "CCCL";
  }};
  CHECK(run.got.findings.at(0).kind == "blocking_copy");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.1));
}

TEST_CASE("pageable copies of 100 KB around a small kernel are named, and not the launches") {
  const rerun run{[](rerun_program& it) {
    for (int step = 0; step < 500; ++step) {
      for (int i = 0; i < 3; ++i) it.transfer("HtoD", 100000, it.changed);
      it.run("solve", 5 * us);
    }
  }};
  CHECK(run.got.findings.at(0).kind == "blocking_copy");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.25));
}

TEST_CASE("the default stream costs what could overlap, and nothing between full kernels") {
  const std::uint32_t blocks = GENERATE(300U, 800U);
  const rerun run{[&](rerun_program& it) {
    for (int step = 0; step < 50; ++step) {
      it.in("a", [&] { it.run(it.shaped("a", blocks), 1 * ms, it.changed ? copies : blocking); });
      it.in("b", [&] { it.run(it.shaped("b", blocks), 600 * us, legacy); });
    }
  }};
  CHECK(run.gain == Approx(blocks == 300 ? 30 : 0).margin(0.1));
  REQUIRE(run.got.findings.size() == (blocks == 300 ? 1 : 0));
  if (blocks != 300) return;
  CHECK(run.got.findings[0].kind == "default_stream");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.01));
}

TEST_CASE("a scope's own copies rely on the default stream") {
  const rerun run{[](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.transfer("HtoD", 5000000, true, legacy);
          it.run("solve", 1 * ms, blocking);
        },
        50);
  }};
  CHECK(run.found() == "serial_copy:step");
}

TEST_CASE("a wait gains only as much host work as the GPU's work can hide") {
  const nanoseconds host = GENERATE(300 * us, 5 * ms);
  const rerun run{[&](rerun_program& it) {
    it.in(
        "step",
        [&] {
          it.run("solve", 1 * ms);
          if (!it.changed) it.wait();
          it.compute(host);
        },
        100);
  }};
  // The work that the second would hide is gone after the first remedy.
  CHECK(run.found() == (host < ms ? "synchronization:step" : "host_stall:step"));
  CHECK(run.stake() == Approx(host < ms ? run.gain : 495).epsilon(0.01));
}

TEST_CASE("a pool that returns its memory in every wait is named, and not the wait") {
  const rerun run{[](rerun_program& it) {
    it.in(
        "request",
        [&] {
          it.submit({}, 0, it.changed ? 3 * us : 400 * us, 0, "cudaMallocAsync");
          it.run("solve", 1 * ms);
          it.blocked("cudaStreamSynchronize",
                     std::exchange(it.now, it.end + (it.changed ? 30 : 430) * us));
          it.compute(30 * us);
        },
        40);
  }};
  CHECK(run.got.findings.at(0).kind == "allocation");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.05));
}

TEST_CASE("quicker launches are not credited with hiding a stall that happens once") {
  const rerun run{[](rerun_program& it) {
    it.in(
        "request",
        [&, step = 0]() mutable {
          it.run("solve", 40 * us);
          it.compute(++step == 4000 ? 150 * ms : 40 * us);
        },
        5000);
  }};
  // The gaps between the launches take 15 ms untraced.
  CHECK((run.got.findings.empty() || run.stake() < 35));
}

TEST_CASE("host work that the kernels nearly hide is named, though each gap is short") {
  const bool python = GENERATE(true, false);
  const nanoseconds kernel = python ? 350 * us : 80 * us, host = kernel * 14 / 10;
  const rerun run{[&](rerun_program& it) {
                    for (int step = 0; step < 1000; ++step) {
                      it.run("solve", kernel);
                      if (!it.changed) it.compute(python && it.traced ? host + 33 * us : host);
                    }
                  },
                  python ? under_python() : run_record{origin}};
  REQUIRE(run.found() == "host_stall:(unscoped)");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.05));
}

TEST_CASE("short gaps that only tracing causes are no host stall, even beside a single long one") {
  const rerun run{[](rerun_program& it) {
                    for (int step = 0; step < 1000; ++step) {
                      it.run("solve", 220 * us);
                      it.compute(it.traced ? 248 * us : 215 * us);
                      if (step == 500) it.compute(100 * ms);
                    }
                  },
                  under_python()};
  CHECK(run.found().empty());
}

TEST_CASE("a loop that waits for each short result of JAX's is told which calls wait") {
  const rerun run{[](rerun_program& it) {
                    for (int step = 0; step < 1000; ++step) {
                      it.run("loop_add_fusion", 350 * us);
                      it.submit({}, 0, it.traced ? 4 * us : 1, 0, "cudaLaunchHostFunc");
                      if (!it.changed) it.now = it.end + (it.traced ? 120 * us : 70 * us);
                      it.compute(60 * us);
                    }
                  },
                  under_python()};
  REQUIRE(run.got.findings.size() == 1);
  CHECK(run.stake() == Approx(run.gain).epsilon(0.15));
  CHECK_THAT(run.got.findings[0].remedy, ContainsSubstring("block_until_ready"));
}

TEST_CASE("a stall that shrinks from step to step is at stake in full, and a single one is not") {
  const nanoseconds once = GENERATE(0 * ms, 20000 * ms);
  const rerun run{[&](rerun_program& it) {
    it.run("set up", 10 * us);
    it.compute(100 * ms);
    for (int step = 0; step < 30; ++step) {
      it.run("sort", 500 * us);
      it.transfer("DtoH", 1000, true);
      it.wait();
      if (step >= 6 && !it.changed) it.compute((640 * ms >> (step - 6)) + 2 * ms);
      if (step == 24) it.compute(once);
    }
  }};
  REQUIRE(run.got.findings.at(0).kind == "host_stall");
  CHECK(run.stake() > 0.95 * run.gain);
  CHECK(run.stake() < (once > 0 ? 2 : 1.05) * run.gain);
}

TEST_CASE("a server that sleeps between requests has no problem, and a loop that computes has") {
  const bool sleeps = GENERATE(true, false);
  const int kernels = GENERATE(1, 500);
  const rerun run{[&](rerun_program& it) {
    for (int request = 0; request < 40; ++request) {
      sleeps ? it.sleep(20 * ms) : it.compute(20 * ms);
      it.in("request", [&] {
        for (int i = 0; i < kernels; ++i) it.run("solve", it.halved(10 * ms / kernels));
        it.wait();
      });
    }
  }};
  CHECK(run.found() == (sleeps ? "" : "host_stall:"));
  CHECK(run.what_if("solve") == Approx(run.gain).epsilon(0.02));
  CHECK(run.got.untraced.value().count() == Approx(run.untraced - 20).epsilon(0.01));
}

TEST_CASE(
    "each misuse of a busy GPU is named, with its kernel, unless it is off the critical path") {
  struct misuse {
    const char *kind, *kernel, *evidence;
    std::uint32_t threads, local_bytes;
    double factor;
  };
  const misuse planted = GENERATE(values<misuse>(
      {{"partial_warps", "_Z4thinv", "in blocks of 4 threads", 4, 0, 1.0 / 8},
       {"local_memory", "_Z4deepv", "2.00 KiB of local memory", 256, 2048, 0.25},
       {"fp32_products", "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n", "in FP32", 256, 0, 0.2},
       {"layout_conversion", "nchwToNhwcKernel", "NHWC 20 times", 256, 0, 0}}));
  const bool hidden = GENERATE(false, true);
  const rerun run{[&](rerun_program& it) {
    const auto length = static_cast<nanoseconds>(2e6 * (it.changed ? planted.factor : 1));
    it.in(
        "step",
        [&] {
          it.run(it.shaped(planted.kernel, 400, planted.threads, planted.local_bytes), length);
          if (hidden) it.run(it.shaped("healthy", 400), 3 * ms, copies);
        },
        20);
  }};
  CAPTURE(planted.kind);
  REQUIRE(run.found() == (hidden ? "" : planted.kind + std::string{":step"}));
  if (hidden) return;
  const busytime::finding& found = run.got.findings[0];
  CHECK(run.stake() == Approx(run.gain).epsilon(0.01));
  CHECK(found.kernel == run.got.kernels.at(0).name);
  CHECK_THAT(found.evidence, ContainsSubstring(planted.evidence));
  CHECK_THAT(found.command, ContainsSubstring(std::string{"mangled -k "} + planted.kernel + ' '));
}

TEST_CASE("batch norm gains from the layout too, but gives no finding by itself") {
  const bool converts = GENERATE(true, false);
  const rerun run{[&](rerun_program& it) {
    for (int step = 0; step < 20; ++step) {
      if (converts && !it.changed) it.run("nchwToNhwcKernel", 1 * ms);
      it.run("at::native::batch_norm_backward_kernel", it.changed ? 1 * ms : 3 * ms);
    }
  }};
  REQUIRE(run.got.findings.size() == (converts ? 1 : 0));
  if (converts) CHECK(run.stake() == Approx(run.gain).epsilon(0.01));
}

TEST_CASE("conversions are not at stake between operators that exist only for NCHW") {
  const nanoseconds padding = GENERATE(10 * us, 2 * ms);
  const rerun run{[&](rerun_program& it) {
    for (int layer = 0; layer < 20; ++layer) {
      it.run("reflection_pad2d_out_kernel", padding);
      it.run("nchwToNhwcKernel", it.changed ? padding : 2 * ms);
      it.run("convolve", 3 * ms);
    }
  }};
  REQUIRE(run.got.findings.size() == (run.gain > 0 ? 1 : 0));
  if (run.gain > 0) CHECK(run.stake() == Approx(run.gain).epsilon(0.01));
}

TEST_CASE("products on tensor cores, or on a card without TF32, give no finding") {
  const char* kernel =
      GENERATE("sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n", "cutlass_80_tensorop_s1688gemm_64x64",
               "volta_sgemm_128x64_nn", "my_sgemm");
  CHECK(rerun{[&](rerun_program& it) { it.run(kernel, 50 * ms); }}.found().empty());
}

TEST_CASE("a name that a shell would interpret gets no command") {
  const rerun run{[](rerun_program& it) { it.run(it.shaped("a; b", 1), 50 * ms); }};
  CHECK(run.got.findings.at(0).kernel == "a; b");
  CHECK(run.got.findings[0].command.empty());
}

TEST_CASE(
    "the advice on launches fits the framework, and a compiled model is not told to compile") {
  const auto [kernel, advice] =
      GENERATE(table<std::string, std::string>({{"at::native::add", "torch.compile"},
                                                {"triton_poi_fused_0", "reduce-overhead"},
                                                {"loop_add_fusion", "jax.jit"},
                                                {"cupy_add", "cupy.fuse"}}));
  const rerun run{[kernel = kernel](rerun_program& it) {
                    for (int i = 0; i < 2000; ++i) {
                      it.run(kernel, 5 * us);
                      if (!it.changed) it.compute(it.traced ? 96 * us : 80 * us);
                    }
                  },
                  under_python()};
  REQUIRE(run.found() == "launch_bound:(unscoped)");
  CHECK(run.stake() == Approx(run.gain).epsilon(0.02));
  const std::string& remedy = run.got.findings[0].remedy;
  CHECK_THAT(remedy, ContainsSubstring(advice));
  CHECK(contains(remedy, "torch.compile") == (advice == "torch.compile"));
}

TEST_CASE("the hooks on PyTorch's modules are not at stake, however slow the host is") {
  const int slowness = GENERATE(1, 2, 4);
  const rerun run{[&](rerun_program& it) {
                    it.slowness = slowness;
                    for (int i = 0; i < 2000; ++i) {
                      it.in("Linear", [&] {
                        it.run("at::native::add", 2 * us);
                        it.compute(slowness * (it.traced ? 24 * us + 12 * us : 20 * us));
                      });
                    }
                    it.out.sites.back().domain = "PyTorch";
                  },
                  under_python()};
  REQUIRE(run.found() == "launch_bound:Linear");
  CHECK(run.got.untraced.value().count() == Approx(run.untraced).epsilon(0.01));
  CHECK(run.stake() == Approx(run.untraced - 2000 * 0.002).epsilon(0.01));
}

TEST_CASE("the time in which a thread notes its stack is not at stake") {
  const rerun run{[](rerun_program& it) {
    for (int i = 0; i < 2000; ++i) {
      it.run("solve", 2 * us);
      if (it.traced && i % 2 == 0) {
        it.compute(25 * us);
        it.note(stack_note{30 * us, 1, 2, it.thread});
      }
      it.compute(10 * us);
    }
  }};
  CHECK(run.got.untraced.value().count() == Approx(run.untraced).epsilon(0.01));
  CHECK(run.stake() == Approx(run.untraced - 2000 * 0.002).epsilon(0.01));
}

TEST_CASE("a wait of JAX's is told from host work by its stack") {
  const auto [callee, kind] =
      GENERATE(table<std::string, std::string>({{"ArrayImpl.__float__", "synchronization"},
                                                {"loss.block_until_ready", "synchronization"},
                                                {"item", "synchronization"},
                                                {"concrete_or_error", "synchronization"},
                                                {"next_batch", "host_stall"}}));
  const nanoseconds length = GENERATE(100 * us, 2 * ms);
  const rerun run{[&, callee = callee](rerun_program& it) {
                    for (int step = 0; step < 100; ++step) {
                      it.compute_in("update", 1, it.traced ? 300 * us : 250 * us);
                      it.run("loop_add_fusion", length);
                      it.submit({}, 0, it.traced ? 4 * us : 1, 0, "cudaLaunchHostFunc");
                      if (it.changed) continue;
                      it.now = it.end;
                      it.compute_in(callee, 2, it.traced ? 500 * us : 350 * us);
                    }
                  },
                  under_python()};
  REQUIRE(run.found() == kind + ":(unscoped)");
  CHECK(run.got.untraced.value().count() == Approx(run.untraced).epsilon(0.02));
  if (kind == "host_stall") return;
  CHECK(run.stake() == Approx(run.gain).epsilon(0.1));
  REQUIRE(run.got.findings[0].lines.size() == 1);
  CHECK(run.got.findings[0].lines[0].line == 2);
}

TEST_CASE("stakes fit into the untraced run, and those in latency come last") {
  int with_several = 0;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    test_analyzer analysis;
    analysis.ingest(simulate(seed, 600).records);
    const busytime::report got = analysis.report();
    busytime::duration sum{};
    bool latency = false;
    for (const busytime::finding& each : got.findings) {
      CAPTURE(seed, each.kind);
      CHECK(each.latency >= std::exchange(latency, each.latency));
      if (!each.latency && each.kind != "slow_first_call") sum += each.at_stake;
    }
    if (got.findings.empty()) continue;
    with_several += got.findings.size() > 1 ? 1 : 0;
    CHECK(ns(sum) <= ns(got.untraced) + 5);
  }
  CHECK(with_several > 0);
}

}  // namespace
}  // namespace sim
