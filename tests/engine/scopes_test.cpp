// Scopes on a machine without a driver, used well and badly.
#include <cerrno>
#include <memory>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

void named_after_itself() { BUSYTIME_FUNCTION(); }

/// Calls every function of the interface but those that write files.
void check_errno_is_kept(bool launches) {
  const auto keeps = [](const char* what, auto action) {
    errno = EDOM;
    action();
    const int after = errno;
    CAPTURE(what);
    CHECK(after == EDOM);
  };
  keeps("first scope", [] { BUSYTIME_SCOPE("first"); });
  if (launches) fake::kernel({});
  keeps("stream scope", [] { BUSYTIME_SCOPE("events", nullptr); });
  keeps("ticket", [] { static_cast<void>(busytime::scope{"ticket", nullptr}.stop().get()); });
  keeps("name_stream", [] { busytime::name_stream(nullptr, "main"); });
  keeps("pause", [] { busytime::pause(); });
  keeps("resume", [] { busytime::resume(); });
  keeps("reset", [] { busytime::reset(); });
  keeps("pop", [] { busytime::pop(); });
  keeps("start", [] { busytime::start(); });
  keeps("collect", [] { static_cast<void>(busytime::collect()); });
}

}  // namespace

TEST_CASE("without a driver a scope has host time, no busy time, and the reason") {
  if (ran_in_child(no_driver())) return;
  const auto began = std::chrono::steady_clock::now();
  {
    BUSYTIME_SCOPE("sleep", nullptr);
    std::this_thread::sleep_for(5ms);
  }
  const busytime::duration around = std::chrono::steady_clock::now() - began;
  const busytime::report report = busytime::collect();
  CHECK(report.source == busytime::source::none);
  CHECK_THAT(report.reason, ContainsSubstring("no CUDA driver"));
  CHECK(report.devices.empty());
  const busytime::scope_row slept = row(report, "sleep");
  CHECK(ns(slept.host) >= ns(5ms));
  CHECK(ns(slept.host) <= ns(around));
  for (const auto& figure : {slept.busy, slept.self_busy, slept.sum, slept.span, slept.gaps,
                             slept.delay, slept.shared, slept.elapsed}) {
    CHECK(ns(figure) == -1);
  }
  CHECK_FALSE(is_loaded("libcupti"));
}

TEST_CASE("guards, macros and push nest in one tree") {
  if (ran_in_child(no_driver())) return;
  const int line = __LINE__ + 2;
  for (int i = 0; i < 3; ++i) {
    BUSYTIME_SCOPE("step");
    busytime::push("pushed");
    named_after_itself();
    named_after_itself();
    CHECK(busytime::pop());
    const busytime::scope guard{"guard"};
  }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) ==
        words{"step", "step/pushed", "step/pushed/named_after_itself", "step/guard"});
  CHECK(row(report, "step").calls == 3);
  CHECK(row(report, "step").file == __FILE__);
  CHECK(row(report, "step").line == line);
  CHECK(row(report, "step/pushed/named_after_itself").calls == 6);
  CHECK(report.find("pushed") == nullptr);
  CHECK(report.warnings.empty());
}

TEST_CASE("a name is copied, and told by its text and not its address") {
  if (ran_in_child(no_driver())) return;
  std::string name = "layer 0";
  for (const char digit : {'1', '2', '1'}) {
    name.back() = digit;
    const busytime::scope layer{name};
    name.back() = 'x';
  }
  { BUSYTIME_SCOPE(std::string_view{"layer 1 and more"}.substr(0, 7)); }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"layer 1", "layer 2"});
  CHECK(row(report, "layer 1").calls == 3);
}

TEST_CASE("a scope that is still open is reported as far as it has come") {
  if (ran_in_child(no_driver())) return;
  BUSYTIME_SCOPE("open");
  std::this_thread::sleep_for(2ms);
  const busytime::scope_row open = row(busytime::snapshot(), "open");
  CHECK(open.open_calls == 1);
  CHECK(ns(open.host) >= ns(2ms));
}

TEST_CASE("an adopting thread's scopes and work lie under the adopted ones") {
  if (ran_in_child(fake_gpu())) return;
  const auto help = [](busytime::token scopes) {
    {
      const busytime::adopt adopted{scopes};
      BUSYTIME_SCOPE("helper");
      fake::kernel({3us});
    }
    BUSYTIME_SCOPE("afterwards");
  };
  busytime::token token;
  {
    BUSYTIME_SCOPE("owner");
    token = busytime::current();
    std::thread{help, token}.join();
  }
  std::thread{help, token}.join();
  std::thread{help, busytime::token{}}.join();
  const busytime::report report = busytime::collect();
  CHECK(row(report, "owner").calls == 1);
  CHECK(ns(row(report, "owner").sum) == 6000);
  CHECK(row(report, "owner/helper").calls == 2);
  CHECK(row(report, "helper").calls == 1);
  CHECK(row(report, "afterwards").calls == 3);
}

TEST_CASE("reset drops finished calls, and open scopes begin anew") {
  if (ran_in_child(no_driver())) return;
  busytime::scope open{"open"};
  { BUSYTIME_SCOPE("warm-up"); }
  std::this_thread::sleep_for(20ms);
  const auto began = std::chrono::steady_clock::now();
  busytime::reset();
  { BUSYTIME_SCOPE("kept"); }
  open.stop();
  const busytime::report report = busytime::collect();
  const busytime::duration since = std::chrono::steady_clock::now() - began;
  CHECK(paths(report) == words{"open", "open/kept"});
  CHECK(ns(row(report, "open").host) <= ns(since));
  CHECK(ns(report.wall) <= ns(since));
}

TEST_CASE("calls in a pause are left out, and one across it is marked") {
  if (ran_in_child(fake_gpu())) return;
  const auto step = [] {
    BUSYTIME_SCOPE("step");
    fake::kernel({2us});
  };
  step();
  busytime::scope across{"across"};
  busytime::pause();
  busytime::pause();
  across.stop();
  step();
  std::this_thread::sleep_for(5ms);
  busytime::resume();
  step();
  const busytime::report report = busytime::collect();
  CHECK(row(report, "step").calls == 2);
  CHECK(ns(row(report, "step").busy) == 4000);
  CHECK(row(report, "across").partial_calls == 1);
  CHECK(ns(report.wall - report.observed) >= ns(5ms));
  CHECK(report.complete);
}

TEST_CASE("a scope without a stream does not initialise CUDA") {
  if (ran_in_child(fake_gpu())) return;
  static_cast<void>(busytime::scope{"early"}.stop().get());
  CHECK(busytime::collect().complete);
  CHECK_FALSE(fake::is_subscribed());
  CHECK_FALSE(fake::is_initialized());
}

TEST_CASE("errno is kept without a driver") {
  if (!ran_in_child(no_driver())) check_errno_is_kept(false);
}

TEST_CASE("errno is kept although the driver and CUPTI change it") {
  if (!ran_in_child(fake_gpu())) check_errno_is_kept(true);
}

TEST_CASE("a pop with nothing pushed is refused, and closes no guard") {
  if (ran_in_child(no_driver())) return;
  {
    BUSYTIME_SCOPE("guard");
    CHECK_FALSE(busytime::pop());
    busytime::push("pushed");
    bool popped_elsewhere = true;
    std::thread{[&] { popped_elsewhere = busytime::pop(); }}.join();
    CHECK_FALSE(popped_elsewhere);
    CHECK(busytime::pop());
  }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"guard", "guard/pushed"});
  CHECK(warnings_with(report, "pop()") == 1);
}

TEST_CASE("scopes closed out of order are named, and the rest stays right") {
  if (ran_in_child(fake_gpu())) return;
  auto outer = std::make_unique<busytime::scope>("outer");
  auto inner = std::make_unique<busytime::scope>("inner");
  outer.reset();
  fake::kernel({2us});
  inner.reset();
  {
    BUSYTIME_SCOPE("next");
    fake::kernel({5us});
  }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"outer", "outer/inner", "next"});
  CHECK(ns(row(report, "outer/inner").busy) == 2000);
  CHECK(ns(row(report, "next").busy) == 5000);
  CHECK(report.warnings.size() == 1);
  CHECK(warnings_with(report, "\"outer\" was closed out of order") == 1);
}

TEST_CASE("a scope closed on another thread is named, and the rest stays right") {
  if (ran_in_child(fake_gpu())) return;
  auto travelling = std::make_unique<busytime::scope>("travelling", nullptr);
  fake::kernel({2us});
  std::thread{[&] {
    BUSYTIME_SCOPE("there");
    travelling.reset();
    fake::kernel({3us});
  }}.join();
  {
    BUSYTIME_SCOPE("next");
    fake::kernel({5us});
  }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"travelling", "there", "next"});
  CHECK(ns(row(report, "travelling").busy) == 2000);
  CHECK(ns(row(report, "there").busy) == 3000);
  CHECK(ns(row(report, "next").busy) == 5000);
  CHECK(warnings_with(report, "\"travelling\" was closed on another thread") == 1);
}

TEST_CASE("null and empty names share a row, with one warning") {
  if (ran_in_child(no_driver())) return;
  const char* const null = nullptr;
  { BUSYTIME_SCOPE(null); }
  { BUSYTIME_SCOPE(""); }
  busytime::push(std::string_view{});
  busytime::pop();
  busytime::name_stream(nullptr, null);
  const busytime::report report = busytime::collect();
  CHECK(row(report, "(unnamed)").calls == 3);
  CHECK(warnings_with(report, "a scope has a null or empty name") == 1);
  CHECK(warnings_with(report, "name_stream") == 1);
}

}  // namespace rig
