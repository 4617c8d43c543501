// A training job on a common clock, with tensor, pipeline and data parallelism. It knows every
// rank's true waiting, and gives each rank's records on a clock of that rank's own.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "record_writer.hpp"

namespace sim {

struct job_plan {
  int tensor = 1, stages = 1, replicas = 4, steps = 40;
  int layers = 1;  ///< each has a scope and a kernel of its own
  unsigned seed = 1;
  double jitter = 0.02;

  int late_rank = -1;
  nanoseconds stall = 0;  ///< of the late rank's host, in the scope "load"
  int every = 1;          ///< steps
  int more_kernels = 0;   ///< per pass
  double slowdown = 1;

  [[nodiscard]] int ranks() const { return tensor * stages * replicas; }
};

class simulated_job {
 public:
  static constexpr std::uint64_t gradient_bytes = 1U << 24U;
  static constexpr nanoseconds gradient_transfer = 400 * us;

  struct rank_truth {
    nanoseconds now = 0, computing = 0, transfer = 0, waiting = 0;
  };

  explicit simulated_job(const job_plan& plan)
      : truth(static_cast<std::size_t>(plan.ranks())),
        plan_{plan},
        events_(truth.size()),
        random_{plan.seed} {
    for (int step = 0; step < plan.steps; ++step) run_step(step);
  }

  [[nodiscard]] batch records_of(int rank) const {
    record_writer out;
    const nanoseconds offset = 7919 * ms * (rank % 13);
    const record_writer::work nccl = out.kernel("_Z21ncclDevKernel_Generic4Args");
    std::vector<record_writer::work> layers;
    layers.reserve(static_cast<std::size_t>(plan_.layers));
    for (int i = 0; i < plan_.layers; ++i) layers.push_back(out.kernel("gemm" + layer_name(i)));
    for (const event& each : events_[static_cast<std::size_t>(rank)]) {
      const bool is_work = each.call.communicator == 0;
      out.now = std::max(out.now, offset + each.start - 2 * launch_time);
      out.open(each.layer < 0 ? "load" : is_work ? layer_name(each.layer) : "reduce");
      if (each.layer < 0) {
        out.now = std::max(out.now, offset + each.end - 2 * launch_time);
      } else {
        if (!is_work) out.note(each.call);
        out.launch({}, is_work ? layers[static_cast<std::size_t>(each.layer)] : nccl,
                   offset + each.start, offset + each.end);
      }
      out.close();
    }
    return out.next_batch();
  }

  std::vector<rank_truth> truth;

 private:
  struct event {
    nanoseconds start, end;
    int layer;  ///< -1 for host code
    collective_note call{};
  };

  /// Without digits, which would fold the rows into one.
  static std::string layer_name(int layer) {
    return {'_', static_cast<char>('a' + layer / 26), static_cast<char>('a' + layer % 26)};
  }

  rank_truth& of(int rank) { return truth[static_cast<std::size_t>(rank)]; }

  nanoseconds about(double time, double jitter) {
    return static_cast<nanoseconds>(time *
                                    (1 + jitter * std::uniform_real_distribution{-1.0}(random_)));
  }

  void spend(int rank, nanoseconds time, int layer, const collective_note& call = {}) {
    events_[static_cast<std::size_t>(rank)].push_back(
        {of(rank).now, of(rank).now + time, layer, call});
    of(rank).now += time;
  }

  /// Its members are `count` ranks, `stride` apart.
  void collective(int first, int stride, int count, const char* name, std::uint64_t bytes,
                  nanoseconds usual) {
    if (count < 2) return;
    const auto hash =
        static_cast<std::uint64_t>((first * 4096LL + stride) * 4096 + count) * golden_ratio;
    const nanoseconds transfer = about(static_cast<double>(usual), 0.1);
    nanoseconds last = 0;
    for (int i = 0; i < count; ++i) last = std::max(last, of(first + i * stride).now);
    for (int rank = first; rank < first + count * stride; rank += stride) {
      of(rank).waiting += last - of(rank).now;
      of(rank).transfer += transfer;
      spend(rank, last + transfer - of(rank).now, 0, {hash, bytes, collective_kind(name)});
    }
  }

  /// One stage of one replica, whose ranks begin at `first`, hands on to the one at `next`.
  void run_pass(int first, int next, bool hands_on) {
    for (int rank = first; rank < first + plan_.tensor; ++rank) {
      const bool is_late = rank == plan_.late_rank;
      for (int i = 0; i < plan_.layers + (is_late ? plan_.more_kernels : 0); ++i) {
        const nanoseconds time =
            about(2e6 / plan_.layers * (is_late ? plan_.slowdown : 1), plan_.jitter);
        of(rank).computing += time;
        spend(rank, time, i % plan_.layers);
      }
    }
    collective(first, 1, plan_.tensor, "AllGather", 1U << 20U, 100 * us);
    for (int i = 0; hands_on && i < plan_.tensor; ++i) {
      collective(std::min(first, next) + i, plan_.tensor, 2, "SendRecv", 1U << 18U, 50 * us);
    }
  }

  void run_step(int step) {
    const int per_replica = plan_.tensor * plan_.stages;
    for (int rank = 0; rank < plan_.ranks(); ++rank) {
      const bool stalls = rank == plan_.late_rank && step % plan_.every == plan_.every - 1;
      spend(rank, 100 * us + (stalls ? plan_.stall : 0), -1);
      if (step > 0) continue;
      // Start-up is long and uneven, and comes after the first operation.
      of(rank).computing += 10 * us;
      spend(rank, 10 * us, 0);
      spend(rank, about(1e9, 0.5), -1);
    }
    for (const int direction : {1, 1, -1, -1}) {
      for (int base = 0; base < plan_.ranks(); base += per_replica) {
        for (int i = 0; i < plan_.stages; ++i) {
          const int first = base + (direction > 0 ? i : plan_.stages - 1 - i) * plan_.tensor;
          run_pass(first, first + direction * plan_.tensor, i + 1 < plan_.stages);
        }
      }
    }
    for (int first = 0; first < per_replica; ++first) {
      collective(first, per_replica, plan_.replicas, "AllReduce", gradient_bytes,
                 gradient_transfer);
    }
    collective(0, 1, plan_.ranks(), "AllReduce", 4, 30 * us);
  }

  job_plan plan_;
  std::vector<std::vector<event>> events_;
  std::mt19937 random_;
};

}  // namespace sim
