// Programs whose files and pipes get in the way of busytime's output.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>

#include "scenario.hpp"

namespace program {
namespace {

void steps() {
  for (int i = 0; i < 1000; ++i) step("step");
  static_cast<void>(busytime::collect());
}

/// Takes 2,000 steps, with `action` in the middle, and prints the report.
template <class Action>
int steps_around(Action action) {
  steps();
  action();
  steps();
  std::fputs(busytime::to_json(busytime::collect()).c_str(), stdout);
  return 0;
}

int many_steps() {
  return steps_around([] {});
}

int closed_stderr() {
  int ends[2];
  if (pipe(ends) != 0 || dup2(ends[1], STDERR_FILENO) < 0) return 1;
  close(ends[0]);
  step("main");
  return 0;
}

int small_files() {
  const rlimit limit{100000, 100000};
  return setrlimit(RLIMIT_FSIZE, &limit) == 0 ? many_steps() : 1;
}

int reuse_descriptors() {
  return steps_around([] {
    const int own = open((std::getenv("BUSYTIME_RECORD") + std::string{".own"}).c_str(),
                         O_WRONLY | O_CREAT, 0600);
    for (int file = 3; file < 600; ++file) dup2(own, file);
  });
}

int with_child() {
  return steps_around([] {
    if (std::system(("/proc/" + std::to_string(getpid()) + "/exe plain").c_str()) != 0)
      std::abort();
  });
}

}  // namespace

scenarios outputs() {
  return {{"many_steps", many_steps},
          {"closed_stderr", closed_stderr},
          {"small_files", small_files},
          {"reuse_descriptors", reuse_descriptors},
          {"with_child", with_child}};
}

}  // namespace program
