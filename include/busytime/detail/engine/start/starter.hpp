// Starts the engine, at the first scope or at `start`, and prepares CUPTI before that.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "../../capture/cupti/guard/sentry.hpp"
#include "../../os/virtual_library.hpp"
#include "../engine.hpp"
#include "start_state.hpp"

BUSYTIME_BEGIN_DETAIL

namespace starter {

inline start_state state;
/// Loading the driver can load an injection library, which asks for a start in its turn.
inline thread_local bool is_starting = false;
/// A thread went on without the engine, as another's start did not end in time.
inline std::atomic<bool> missed_scopes{false};

/// The latest process in which the program or an injection library has called `start`.
inline std::atomic<std::int64_t> asked_in{0};

/// The CUPTI that `prepare` has initialised. Guarded by the claim on `state`.
struct prepared_cupti {
  driver_api driver;
  cupti_api api;
  std::int64_t process;
};
inline prepared_cupti prepared{};

/// Whether all other users of CUPTI in the process come as guests.
inline std::atomic<bool> knows_all_clients{false};

/// False if `work` throws.
template <class Work>
bool completes(Work work) noexcept {
#ifdef __cpp_exceptions
  try {
    work();
  } catch (const std::exception&) {
    return false;
  }
#else
  work();
#endif
  return true;
}

/// Runs `work` as the thread that starts. An exception leaves busytime off.
template <class Work>
void as_starter(Work work) noexcept {
  if (std::exchange(is_starting, true)) return;
  const errno_guard keep;
  bool claimed = false;
  if (!completes([&] { work(claimed); }) && (claimed || state.claim(0) == phase::unstarted)) {
    state.release(phase::off);
  }
  is_starting = false;
}

/// This module's hook was put into the environment. A spawned child inherits only its name.
inline std::atomic<bool> has_init_hook{false};

inline void remove_init_hook() {
  if (environment("CUDA_INJECTION64_PATH") == init_hook_name)
    unset_environment("CUDA_INJECTION64_PATH");
}

/// Whether cuInit, if it is still to come, will lead to `on_cuda_init`.
inline bool hears_of_cuda_init() {
  const std::string injected = injected_library("CUDA_INJECTION64_PATH");
  if (injected == init_hook_name) return has_init_hook;
  return !injected.empty() && is_own_library(injected);
}

/// Inside cuInit. An engine that has started earlier subscribes to CUPTI now.
inline void on_cuda_init() noexcept {
  saw_cuda_init = true;
  as_starter([](bool& /*claimed*/) {
    remove_init_hook();
    if (state.await(2 * second) == phase::running) engine::instance->on_cuda_init();
  });
}

inline void post_sentry() {
  sentry::post(release_guard::of_process(prepared.driver, prepared.api));
}

/// The sentry would keep a client that is no guest from subscribing, and might finalise its CUPTI.
inline void set_all_clients_known(bool are_known) noexcept {
  if (knows_all_clients.exchange(are_known) == are_known) return;
  as_starter([are_known](bool& claimed) {
    claimed = state.claim(0) == phase::unstarted;
    if (!claimed) return;
    if (prepared.process == process_id()) are_known ? post_sentry() : sentry::dismiss();
    state.release(phase::unstarted);
  });
}

/// Has CUPTI set itself up, by the environment's settings, so that no scope will have to.
inline void prepare(bool inside_cuinit) noexcept {
  as_starter([inside_cuinit](bool& claimed) {
    const options settings = settings_reader{{}}.values;
    if (state.get() != phase::unstarted || settings.mode != mode::on) return;
    cuda_libraries loaded{settings};
    if (!loaded.untraced.empty() || loaded.is_too_late(inside_cuinit)) return;
    claimed = state.claim(0) == phase::unstarted;
    if (!claimed) return;
    std::optional<relaxed_capture_mode> relaxed;
    if (!inside_cuinit) relaxed.emplace(loaded.driver);
    loaded.share_if_possible(settings);
    if (loaded.initialize_cupti()) {
      prepared = {loaded.driver, loaded.api, process_id()};
      if (!loaded.has_other_user || knows_all_clients) post_sentry();
    }
    state.release(phase::unstarted);
  });
}

/// When the engine's module is loaded. CUPTI is not loaded yet, as `start` may still switch it off
/// or name another, and only one can ever work in a process. So the driver is asked to call back
/// from cuInit, which is the last moment before a context can exist.
inline void arrange_to_prepare() noexcept {
  bool cuda_is_up = false;
  as_starter([&cuda_is_up](bool& /*claimed*/) {
    if (state.get() != phase::unstarted || settings_reader{{}}.values.mode != mode::on ||
        !other_tool().empty() || injected_options().is_on()) {
      return;
    }
    driver_api driver{};
    cuda_is_up =
        library::already_loaded("libcuda.so.1") && driver.load().empty() && driver.is_initialized();
    int (*const hook)() = [] {
      on_cuda_init();
      prepare(true);
      return 1;
    };
    if (!cuda_is_up &&
        load_virtual_library(init_hook_name,
                             {{"InitializeInjection", reinterpret_cast<std::uintptr_t>(hook)}})) {
      has_init_hook = true;
      set_environment("CUDA_INJECTION64_PATH", init_hook_name);
    }
  });
  if (cuda_is_up) prepare(false);
}

/// Settles which CUPTI is used, if any. Returns what the caller of `start` should know.
inline std::string choose_cupti(cuda_libraries& loaded, bool inside_cuinit) {
  if (!loaded.untraced.empty()) return {};
  std::string remark;
  if (prepared.api.file) {
    if (!(std::exchange(loaded.api, prepared.api).file == prepared.api.file)) {
      remark =
          "the CUPTI that was named is not used, as CUDA has started with another: name it before "
          "the first CUDA call";
    }
    if (prepared.process != process_id()) {
      loaded.untraced = session::lost_in_fork;
      return remark;
    }
    sentry::dismiss();
    if (!release_guard::has_ended_cupti()) return remark;
  }
  if (loaded.is_too_late(inside_cuinit)) {
    loaded.untraced =
        "CUPTI 12.9 and 13.0.48 are not safe to start after a context exists: load the library "
        "that includes busytime.hpp before the first CUDA call, or use another CUPTI";
  }
  return remark;
}

/// An injection library starts the engine from cuInit, or earlier.
inline bool may_be_inside_cuinit() {
  const std::string injected = injected_library("CUDA_INJECTION64_PATH");
  return !injected.empty() && injected != init_hook_name;
}

inline void start_engine(const settings_reader& settings, cuda_libraries& loaded, status& result) {
  for (const std::string& problem : settings.problems) {
    if (starts_with(problem, "BUSYTIME")) complain(problem);
  }
  const bool inside_cuinit = may_be_inside_cuinit();
  if (loaded.untraced.empty() && !prepared.api.file) loaded.share_if_possible(settings.values);
  const std::string remark = choose_cupti(loaded, inside_cuinit);
  engine::instance = new engine{settings.values, loaded};
  diagnostics& log = engine::instance->watched.log;
  for (const std::string& problem : settings.problems) log.warn(problem);
  if (!remark.empty()) log.warn(remark);
  add_reason(result.error, remark);
  // CUPTI does not survive a fork, and cuInit is early enough to subscribe, unless the program has
  // asked for the times of all its API calls.
  const bool may_defer = hears_of_cuda_init() && !saw_cuda_init &&
                         (!settings.values.api || engine::instance->settings.injected.is_on());
  engine::instance->start(loaded.untraced, inside_cuinit, may_defer);
}

/// The request may have come from inside another start, or from a thread that gave up waiting.
inline void serve_request() {
  if (asked_in == process_id()) engine::instance->process.on_asked_to_start();
}

inline status start(const options& chosen) noexcept {
  status result;
  as_starter([&](bool& claimed) {
    const settings_reader settings{chosen};
    const bool off = settings.values.mode == mode::off;
    for (const std::string& problem : settings.problems) add_reason(result.error, problem);
    std::optional<cuda_libraries> loaded;
    if (!off && state.get() <= phase::claimed) loaded.emplace(settings.values);
    // After one wait in vain, the thread that waited may open many more scopes.
    const phase found = state.claim(missed_scopes ? 0 : 2 * second);
    claimed = found == phase::unstarted;
    if (claimed) {
      if (!off) start_engine(settings, *loaded, result);
      if (off || engine::instance->watched.state.stage() != trace_stage::deferred)
        remove_init_hook();
      state.release(off ? phase::off : phase::running);
      if (!off) serve_request();
      if (off || !missed_scopes) return;
      return engine::instance->watched.log.report_loss(
          "scopes that were opened while another thread was starting busytime are missing");
    }
    if (found == phase::claimed) {
      missed_scopes = true;
      return add_reason(result.error, "another thread is still starting busytime");
    }
    if (found == phase::running) {
      engine::instance->settings.change(settings.values);
      engine::instance->process.choose_report_files();
      serve_request();
    }
    if (found == phase::running ? !engine::instance->settings.can_serve(settings.values) : !off) {
      add_reason(result.error, "busytime has started already: only report and timeout can change");
    }
  });
  return result;
}

}  // namespace starter

BUSYTIME_END_DETAIL
