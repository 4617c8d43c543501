// Runs its arguments as steps, in order. It is built three times: without busytime, with
// scope.hpp, and with the engine.
//
//   inject         does what the CUDA driver does in cuInit, for machines that have none
//   kernel         launches a kernel, and does not wait for it
//   range=NAME     opens an NVTX range, which `end` closes
//   scope=NAME     opens a busytime scope, which `pop` closes
//   rows           prints the paths that this program's own `collect` gives
//   chdir, fork    the forked child exits at once
//   _exit
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#ifdef WITH_SCOPES
#include <busytime/scope.hpp>
#endif
#ifdef WITH_ENGINE
#include <busytime/busytime.hpp>
#endif

bool launch_kernel();

namespace {

bool inject() {
  void* library = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY);
  if (library == nullptr) return false;
  return reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))() != 0;
}

bool fork_and_wait() {
  if (fork() == 0) std::exit(0);
  int status = 1;
  return wait(&status) > 0 && status == 0;
}

bool run_step(const std::string& step) {
  const std::string verb = step.substr(0, step.find('='));
  const std::string name = step.substr(step.find('=') + 1);
  if (verb == "inject") return inject();
  if (verb == "kernel") return launch_kernel();
  if (verb == "chdir") return chdir("/") == 0;
  if (verb == "fork") return fork_and_wait();
  if (verb == "_exit") _exit(0);
  if (verb == "range") nvtxRangePushA(name.c_str());
  if (verb == "end") nvtxRangePop();
#ifdef WITH_SCOPES
  if (verb == "scope") busytime::push(name);
  if (verb == "pop") return busytime::pop();
#endif
#ifdef WITH_ENGINE
  if (verb == "rows") {
    const busytime::report result = busytime::collect();
    for (const busytime::scope_row& row : result.scopes) std::puts(row.path.back().c_str());
  }
#endif
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    if (run_step(argv[i])) continue;
    std::fprintf(stderr, "%s failed\n", argv[i]);
    return 1;
  }
}
