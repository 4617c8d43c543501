// `mpi_timed_job host|gpu FILE`: rank 2 works longest, and only odd ranks open "step/halo". Rank 0
// prints the job's report and writes it to FILE. With a GPU, each rank prints its kernel's own
// time.
#include <busytime/busytime.hpp>
#include <busytime/mpi.hpp>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

#include "spin.hpp"

namespace {

void sleep_step(int rank) {
  BUSYTIME_SCOPE("step");
  std::this_thread::sleep_for(std::chrono::milliseconds{rank == 2 ? 300 : 1});
  if (rank % 2 == 1) BUSYTIME_SCOPE("halo");
}

void gpu_step(int rank) {
  {
    BUSYTIME_SCOPE("step");
    launch_spin(rank == 2 ? 5'000'000 : 1'000'000);
    if (rank % 2 == 1) BUSYTIME_SCOPE("halo");
  }
  std::printf("%d %llu\n", rank, wait_for_spin());
}

}  // namespace

int main(int argc, char** argv) {
  busytime::start();  // CUPTI 12 has to begin before CUDA does
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (std::string{argv[1]} == "host") {
    sleep_step(rank);
  } else {
    launch_spin(0);
    wait_for_spin();
    busytime::reset();
    // The ranks share one GPU, and would preempt each other's kernels.
    for (int turn = 0; turn < size; ++turn) {
      MPI_Barrier(MPI_COMM_WORLD);
      if (turn == rank) gpu_step(rank);
    }
  }
  const busytime::mpi::job_report job = busytime::mpi::reduce(busytime::collect(), MPI_COMM_WORLD);
  const bool written = rank != 0 || (print(job) && write(job, argv[2]));
  MPI_Finalize();
  return written ? 0 : 1;
}
