// A job's report, from the records of simulated ranks, against what the simulation knows.
#include <busytime/detail/mpi/reduction.hpp>
#include <functional>

#include "simulated_job.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace {

using namespace sim;  // NOLINT(google-build-using-namespace)
using busytime::mpi::job_report;
using Catch::Matchers::ContainsSubstring;
using alteration = std::function<void(busytime::report&)>;

job_report report_of(const simulated_job& job, const alteration& alter = {}, int absent = -1) {
  std::vector<std::string> shares;
  vector<int> present;
  for (int rank = 0; rank < static_cast<int>(job.truth.size()); ++rank) {
    test_analyzer analysis;
    analysis.ingest(job.records_of(rank));
    busytime::report own = analysis.report();
    own.rank = rank;
    own.ranks = static_cast<int>(job.truth.size());
    if (alter) alter(own);
    shares.push_back(ranks::share_of(std::move(own)));
    if (rank != absent) present.push_back(rank);
  }
  return ranks::reduce_shares(
      present, ranks::most_scopes,
      [&](int rank) { return shares.at(static_cast<std::size_t>(rank)); }, true);
}

double in_ms(nanoseconds time) { return static_cast<double>(time) / 1e6; }

/// `error` is that of the transfer, as a share of it.
void check_times(const job_report& found, const simulated_job& job, double error) {
  REQUIRE(found.by_rank.size() == job.truth.size());
  double waiting = 0, transfer = 0;
  for (const busytime::mpi::rank_row& row : found.by_rank) {
    const simulated_job::rank_truth& truth = job.truth.at(static_cast<std::size_t>(row.rank));
    CAPTURE(row.rank);
    REQUIRE(ns(row.computing) == truth.computing);
    REQUIRE(ns(row.exposed) == truth.transfer + truth.waiting);
    REQUIRE(row.other_rank.value().count() ==
            Approx(in_ms(truth.waiting)).epsilon(0).margin(1e-6 + error * in_ms(truth.transfer)));
    waiting += in_ms(truth.waiting) / found.ranks;
    transfer += in_ms(truth.transfer) / found.ranks;
  }
  const busytime::mpi::job_row& reduce = *found.find("reduce");
  CHECK(reduce.busy.value().mean.count() == Approx(transfer).epsilon(1e-6 + error));
  CHECK(reduce.other_rank.value().mean.count() == Approx(waiting).margin(error * transfer));
}

/// The finding covers most of the run, and the same job without its late rank tells the cost.
void check_straggler(const job_report& found, job_plan plan, const simulated_job& job,
                     const char* cause) {
  REQUIRE(found.findings.size() == 1);
  CHECK(found.findings[0].rank == plan.late_rank);
  CHECK(found.findings[0].cause == cause);
  plan.late_rank = -1;
  const double cost = in_ms(job.truth[0].now - simulated_job{plan}.truth[0].now);
  CHECK(found.findings[0].at_stake.count() > 0.6 * cost);
  CHECK(found.findings[0].at_stake.count() < 1.05 * cost);
}

job_plan late_in(int tensor, int stages, int replicas, int late_rank) {
  job_plan plan{tensor, stages, replicas};
  plan.late_rank = late_rank;
  return plan;
}

}  // namespace

TEST_CASE("a job of 1,024 ranks has the model's waiting, and its one late rank is named") {
  job_plan plan = late_in(8, 4, 32, 16 * 32 + 8 + 3);
  plan.steps = 12;
  plan.more_kernels = 1;
  const simulated_job job{plan};
  const job_report found = report_of(job);
  check_times(found, job, 0);
  check_straggler(found, plan, job, "more_work");
  CHECK(found.warnings.empty());
  REQUIRE(found.collectives.size() == 4);
  for (const busytime::mpi::job_collective& row : found.collectives) {
    CHECK_FALSE(row.estimate);
    const double rate = row.bus_bytes_per_second.value();
    if (row.ranks == 32) CHECK(rate == Approx(2 * 31.0 / 32 * (1 << 24) / 400e-6).epsilon(0.02));
    if (row.name == "AllGather") CHECK(rate == Approx(7.0 * (1 << 20) / 100e-6).epsilon(0.02));
    if (row.name == "SendRecv") CHECK(rate == Approx((1 << 18) / 50e-6).epsilon(0.02));
  }
}

TEST_CASE("each cause names the rank that has it, and none that only passes the delay on") {
  job_plan plan = GENERATE(late_in(1, 1, 2, 1), late_in(1, 1, 5, 0), late_in(2, 3, 3, 7));
  const int planted = GENERATE(0, 1, 2, 3);
  CAPTURE(plan.ranks(), planted);
  plan.steps = 100;
  plan.stall = planted == 0 ? 3 * ms : planted == 1 ? 40 * ms : 0;
  plan.every = planted == 1 ? 20 : 1;
  plan.more_kernels = planted == 2 ? 1 : 0;
  plan.slowdown = planted == 3 ? 1.4 : 1;
  const simulated_job job{plan};
  const job_report found = report_of(job);
  check_times(found, job, 0.02);
  check_straggler(found, plan, job,
                  planted < 2    ? "host"
                  : planted == 2 ? "more_work"
                                 : "slower_kernels");
  CHECK(contains(found.findings[0].evidence, "now and then") == (planted == 1));
  if (planted < 2) CHECK(found.findings[0].path == busytime::scope_path{"load"});
}

TEST_CASE("an even job gets no finding, however noisy its steps and uneven its start") {
  job_plan plan = GENERATE(late_in(1, 1, 2, -1), late_in(2, 2, 3, -1));
  plan.steps = GENERATE(3, 12, 60);
  plan.jitter = GENERATE(0.02, 0.3);
  plan.seed = GENERATE(1U, 2U, 3U, 4U);
  CAPTURE(plan.ranks(), plan.steps, plan.jitter, plan.seed);
  CHECK(report_of(simulated_job{plan}).findings.empty());
}

TEST_CASE("a stall that a pipeline's bubble hides costs nothing, and gets no finding") {
  job_plan plan = late_in(2, 3, 2, 4);
  plan.stall = 3 * ms;
  CHECK(report_of(simulated_job{plan}).findings.empty());
}

TEST_CASE("what a rank keeps does not grow with the run, and still shows rare pauses") {
  job_plan plan = late_in(1, 1, 2, 1);
  plan.steps = 6000;
  plan.stall = 400 * ms;
  plan.every = 500;
  const simulated_job job{plan};
  const job_report found = report_of(job, [](busytime::report& own) {
    const busytime::communication_figures& kept = own.devices.at(0).communication.value();
    CHECK(kept.collectives.at(0).sample_ns.size() == 64);
    CHECK(kept.communicators.at(0).marks.size() <= 32);
  });
  check_times(found, job, 0.02);
  check_straggler(found, plan, job, "host");
  CHECK(found.collectives.at(0).estimate);
  CHECK_THAT(found.findings[0].evidence, ContainsSubstring("one collective took up to 40"));
}

TEST_CASE("the late rank's own report tells throttling, a neighbour and the loader apart") {
  job_plan plan = late_in(1, 1, 3, 2);
  plan.slowdown = 1.5;
  const auto cause_with = [&](const alteration& of_late_rank) {
    const job_report found = report_of(simulated_job{plan}, [&](busytime::report& own) {
      if (own.rank == 2) of_late_rank(own);
    });
    return found.findings.at(0).cause;
  };
  CHECK(cause_with([](busytime::report& own) {
          own.devices[0].energy.emplace().throttled = own.devices[0].busy;
        }) == "throttling");
  CHECK(cause_with([](busytime::report& own) {
          own.findings.emplace_back().kind = "other_process";
        }) == "other_process");
  plan.slowdown = 1;
  plan.stall = 5 * ms;
  CHECK(cause_with([](busytime::report& own) {
          for (busytime::scope_row& row : own.scopes) {
            if (row.path[0] == "load") row.path[0] = "DataLoader";
          }
        }) == "loader");
}

TEST_CASE("a missing rank is named, and the others are still compared") {
  job_plan plan = late_in(1, 1, 4, 1);
  plan.stall = 3 * ms;
  const int absent = GENERATE(0, 3);
  const simulated_job job{plan};
  const job_report found = report_of(job, {}, absent);
  CHECK(found.ranks == 4);
  CHECK(found.missing_ranks == 1);
  CHECK(found.warnings.at(0) == "no report from rank " + std::to_string(absent));
  check_straggler(found, plan, job, "host");
  CHECK_FALSE(found.collectives.at(0).bus_bytes_per_second);
}

TEST_CASE("where computing hides the waiting, a stall still costs only its own length") {
  constexpr nanoseconds layer = 2 * ms, transfer = 200 * us, stall = 5 * ms, layers = 7;
  const int steps = GENERATE(4, 13, 40);
  const auto share_of = [&](int rank) {
    record_writer out;
    const record_writer::work gemm = out.kernel("gemm"), nccl = out.kernel("ncclKernel_AllReduce");
    for (int step = 0; step < steps; ++step) {
      const nanoseconds begin = step * (stall + layers * layer + transfer + ms) + ms;
      const nanoseconds own = begin + (rank == 1 ? stall : 0);
      out.now = own - 2 * launch_time;
      for (nanoseconds i = 0, free = 0; i < layers; ++i) {
        out.launch({1}, gemm, own + i * layer, own + (i + 1) * layer);
        out.note(collective_note{1, 1024, collective_kind("AllReduce")});
        const nanoseconds start = std::max(own + (i + 1) * layer, free);
        free = begin + stall + (i + 1) * layer + transfer;
        out.launch({2}, nccl, start, free);
      }
    }
    return ranks::share_of(analyze(out));
  };
  const job_report found = ranks::reduce_shares({0, 1}, ranks::most_scopes, share_of);
  CAPTURE(steps);
  CHECK(ns(found.by_rank.at(0).other_rank) > 3 * stall * steps);
  REQUIRE(found.findings.size() == 1);
  CHECK(found.findings[0].rank == 1);
  CHECK(found.findings[0].cause == "host");
  CHECK_THAT(found.findings[0].evidence, !ContainsSubstring("now and then"));
  CHECK(ns(found.findings[0].at_stake) > stall * steps * 6 / 10);
  CHECK(ns(found.findings[0].at_stake) <= stall * steps);
}
