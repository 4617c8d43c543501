// `mpi_made_up_job FOLDER` reduces hand-built reports. Every rank writes each result to
// FOLDER/<case>.<rank>.json, .txt and .html, and its own report to own.<case>.<rank>.json, for
// reduce.cpp to check.
#include <malloc.h>
#include <sys/resource.h>

#include <busytime/mpi.hpp>
#include <busytime/report/write.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

using busytime::duration;

std::string folder;
int rank = 0;

busytime::scope_row row(busytime::scope_path path, std::optional<double> busy_ms) {
  busytime::scope_row made;
  made.path = std::move(path);
  made.calls = 10;
  made.operations = 20;
  made.host = duration{100 - rank};
  if (busy_ms) made.busy = duration{*busy_ms};
  return made;
}

busytime::report traced(std::vector<busytime::scope_row> rows) {
  busytime::report made;
  made.source = busytime::source::cupti;
  made.scopes = std::move(rows);
  return made;
}

void save(const std::string& name, const busytime::mpi::job_report& job) {
  const std::string stem = folder + "/" + name + "." + std::to_string(rank);
  for (const char* ending : {".json", ".txt", ".html"}) {
    if (!write(job, stem + ending)) std::abort();
  }
}

void reduce(const std::string& name, busytime::report own) {
  own.rank = rank;
  if (!write(own, folder + "/own." + name + "." + std::to_string(rank) + ".json")) std::abort();
  save(name, busytime::mpi::reduce(own, MPI_COMM_WORLD));
}

busytime::report same_scopes() {
  const double busy[] = {2, 1, 6, 3};
  busytime::scope_row step = row({"step"}, busy[rank]);
  step.calls = 10 + static_cast<unsigned>(rank);
  step.self_busy = duration{10 + rank};
  step.sum = duration{20 + rank};
  step.span = duration{30 + rank};
  step.gaps = duration{40 + rank};
  step.delay = duration{50 + rank};
  step.shared = duration{60 + rank};
  step.elapsed = duration{70 + rank};
  busytime::scope_row unscoped = row({"(unscoped)"}, 0.1);
  unscoped.calls = 0;
  return traced({step, row({"step", "wait"}, 0), unscoped});
}

busytime::report different_scopes() {
  if (rank == 0) return traced({});
  if (rank == 1) return traced({row({"a"}, 1), row({"a", "x"}, 1), row({"b"}, 4)});
  if (rank == 2) return traced({row({"c"}, 1), row({"b"}, 8), row({"a/x"}, 5)});
  return traced({row({"a"}, 3), row({"a", "y"}, 2), row({"a", "x"}, 1)});
}

busytime::report one_rank_untraced() {
  busytime::report own = traced({row({"step"}, 1 + rank), row({"timed"}, 1)});
  own.scopes[1].elapsed = duration{rank == 1 ? 5 : 1};
  own.complete = rank != 3;
  own.sample = rank == 0 ? 10 : 1;
  if (rank == 3) own.reason = "records were dropped";
  if (rank == 2) {
    own.source = busytime::source::events;
    own.reason = "CUPTI was not found";
    for (busytime::scope_row& each : own.scopes) each.busy.reset();
  }
  return own;
}

/// The ranks did the same work. Rank 0 traced all of it, and the others less and less.
busytime::report in_turns() {
  busytime::report own = traced({row({"step"}, 8.0 / (1 << rank))});
  if (rank == 0) return own;
  own.scale = 1 << rank;
  own.scopes[0].calls = 1;
  own.scopes[0].estimated = {10, 20, duration{8}};
  return own;
}

/// Rank 0 asked for nothing, and rank 3's energy is an estimate.
busytime::report with_usage() {
  busytime::report own = traced({row({"step"}, 1)});
  if (rank == 0) return own;
  own.sources.counters.asked = own.sources.energy.asked = own.sources.memory.asked = true;
  busytime::scope_row& step = own.scopes[0];
  step.counters.emplace().sm_active = 0.25 * rank;
  step.counters->estimate = false;
  step.energy.emplace().joules = 100 * rank;
  step.energy->throttled = duration{rank};
  step.energy->estimate = rank == 3;
  step.memory = {1, 1024, 1024U << static_cast<unsigned>(rank)};
  if (rank == 2) step.work = {1e6, 0, duration{1}, 1e9, {}};
  return own;
}

/// In each of 20 steps of 10 ms, the host of rank 2 takes 4 ms, for which the others wait.
busytime::report with_straggler() {
  const duration stall{rank == 2 ? 4 : 0}, inside = duration{5} - stall, work{5};
  busytime::report own = traced({row({"step"}, 20 * (work + inside).count())});
  own.scopes[0].sum = own.scopes[0].busy;
  own.host = "<node>";
  busytime::device_row& device = own.devices.emplace_back();
  device.account = {duration{200}, 20 * (work + inside), {}, 20 * stall, {}};
  busytime::communication_figures& all = device.communication.emplace();
  all = {20 * work, {}, 20 * inside, 20 * stall, {}, {{"0xa", false, 20, {}}}};
  all.collectives = {{"AllReduce", "0xa", {"step"}, 20, 20'000'000, 20 * inside, {}, {}}};
  for (unsigned done = 0; done < 20; ++done) {
    all.collectives[0].sample_numbers.push_back(done + 1);
    all.collectives[0].sample_ns.push_back(static_cast<std::uint64_t>(inside.count() * 1e6));
    all.communicators[0].marks.push_back(
        {done + 1, done, done * inside, inside, done * duration{10}, done * work, done * stall});
  }
  return own;
}

busytime::report odd_names() {
  const std::string names[] = {"\"a,b\"\n=1\t</script>", "\x1b[31m\xff", std::string{"nul\0l", 5},
                               "\xe6\x97\xa5" + std::string(300, 'x')};
  return traced({row({names[rank]}, 1)});
}

busytime::report many_scopes(const std::string& prefix, int count) {
  busytime::report own = traced({});
  own.scopes.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) own.scopes.push_back(row({prefix + std::to_string(i)}, 1));
  return own;
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

/// Prints by how much rank 0's peak memory rose from a reduction over two ranks to one over four.
void compare_peaks(MPI_Comm half) {
  // With a fixed threshold and a trim in between, both calls find the heap in the same state.
  mallopt(M_MMAP_THRESHOLD, 1 << 17);
  const busytime::report own = many_scopes(std::string(10000, 'n'), 1000);
  const long before = peak_kilobytes();
  if (!busytime::mpi::reduce(own, half).outcome) std::abort();
  const long with_two = peak_kilobytes();
  malloc_trim(0);
  if (!busytime::mpi::reduce(own, MPI_COMM_WORLD).outcome) std::abort();
  if (rank == 0) std::printf("%ld %ld\n", with_two - before, peak_kilobytes() - with_two);
}

}  // namespace

int main(int argc, char** argv) {
  folder = argv[1];
  const busytime::mpi::job_report too_early = busytime::mpi::reduce({}, MPI_COMM_WORLD);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);

  compare_peaks(half);
  save("early", too_early);
  reduce("same", same_scopes());
  reduce("different", different_scopes());
  reduce("untraced", one_rank_untraced());
  reduce("turns", in_turns());
  reduce("usage", with_usage());
  reduce("straggler", with_straggler());
  reduce("names", odd_names());
  reduce("empty", traced({}));
  save("half", busytime::mpi::reduce(same_scopes(), half));
  save("null", busytime::mpi::reduce(same_scopes(), MPI_COMM_NULL));
  save("between", busytime::mpi::reduce(same_scopes(), between));
  const busytime::report distinct = many_scopes(std::to_string(rank) + ".", 30);
  save("limited", busytime::mpi::reduce(distinct, MPI_COMM_WORLD, rank == 2 ? 100 : 110));
  save("fitting", busytime::mpi::reduce(distinct, MPI_COMM_WORLD, 120));
  if (rank == 0) {
    for (const char* path : {"/job.csv", "/missing/job.json"}) {
      std::puts(write(too_early, folder + path).error.c_str());
    }
  }
  MPI_Finalize();
  save("late", busytime::mpi::reduce(same_scopes(), MPI_COMM_WORLD));
}
