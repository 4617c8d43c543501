// Who owns the work of other threads: scopes for all threads, NVTX ranges and autograd threads.
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <busytime/replay.hpp>
#include <cstddef>
#include <deque>
#include <future>
#include <thread>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include "rig.hpp"

namespace rig {
namespace {

environment importing_nvtx() { return fake_gpu({"BUSYTIME_NVTX=import"}); }

template <class Work>
void on_thread_named(const char* name, Work work) {
  std::thread{[&] {
    pthread_setname_np(pthread_self(), name);
    work();
  }}.join();
}

void launch_on_worker(std::chrono::microseconds length) {
  on_thread_named("worker", [length] { fake::kernel({length}); });
}

/// Runs `work` while another thread waits in a scope, in which it has run `before`.
template <class Before, class Work>
void beside_scope(const char* name, Before before, Work work) {
  std::promise<void> opened, done;
  std::thread other{[&] {
    BUSYTIME_SCOPE(name);
    before();
    opened.set_value();
    done.get_future().wait();
  }};
  opened.get_future().wait();
  work();
  done.set_value();
  other.join();
}

}  // namespace

TEST_CASE("a scope for all threads takes the launches of threads that have no scope") {
  if (ran_in_child(fake_gpu())) return;
  {
    BUSYTIME_SCOPE("plain");
    launch_on_worker(1us);
    busytime::scope all{"all", busytime::all_threads};
    fake::kernel({2us});
    BUSYTIME_SCOPE("own");
    launch_on_worker(4us);
    on_thread_named("worker", [] {
      BUSYTIME_SCOPE("theirs");
      fake::kernel({8us});
    });
  }
  launch_on_worker(16us);
  busytime::scope timed{"timed", fake::create_stream(), busytime::all_threads};
  launch_on_worker(32us);
  const busytime::measurement call = timed.stop().get();
  CHECK((call.complete && call.elapsed && ns(call.busy) == 32000));

  const busytime::report report = busytime::collect();
  CHECK(report.warnings.empty());
  CHECK(ns(row(report, "plain").busy) == 6000);
  CHECK(ns(row(report, "plain/all").busy) == 6000);
  CHECK(ns(row(report, "plain/all/own").busy) == 0);
  CHECK(ns(row(report, "theirs").busy) == 8000);
  CHECK(ns(row(report, "(unscoped)").busy) == 17000);
}

TEST_CASE("start/end ranges of every form nest, and outlive their thread") {
  if (ran_in_child(importing_nvtx())) return;
  nvtxEventAttributes_t attributes{};
  attributes.size = sizeof attributes;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = "extended";
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");

  nvtxRangePushA("outer");
  const nvtxRangeId_t first = nvtxRangeStartW(L"wide");
  const nvtxRangeId_t second = nvtxRangeStartEx(&attributes);
  launch_on_worker(1us);
  nvtxRangePushA("pushed");
  fake::kernel({2us});
  nvtxRangePop();
  on_thread_named("worker", [second] { nvtxRangeEnd(second); });
  fake::kernel({4us});
  nvtxRangeEnd(first);
  nvtxRangeEnd(first);
  nvtxRangeEnd(0);
  nvtxRangePop();

  nvtxRangeId_t orphan = 0;
  on_thread_named("worker", [&] { orphan = nvtxDomainRangeStartEx(domain, &attributes); });
  fake::kernel({8us});
  nvtxDomainRangeEnd(domain, orphan);
  fake::kernel({16us});

  const busytime::report report = busytime::collect();
  CHECK(report.warnings.empty());
  CHECK(ns(row(report, "outer/wide").busy) == 7000);
  CHECK(ns(row(report, "outer/wide/extended").busy) == 3000);
  CHECK(ns(row(report, "outer/wide/extended/pushed").busy) == 2000);
  CHECK(ns(row(report, "extended").busy) == 8000);
  CHECK(row(report, "extended").open_calls == 0);
  CHECK(ns(row(report, "(unscoped)").busy) == 16000);
}

TEST_CASE("overlapping start/end ranges are said to leave the owner unclear") {
  if (ran_for_each(importing_nvtx(), "BY", {"threads", "order"})) return;
  const nvtxRangeId_t first = nvtxRangeStartA("first");
  nvtxRangeId_t second = 0;
  if (variable("BY") == "threads") {
    on_thread_named("worker", [&] { second = nvtxRangeStartA("second"); });
  } else {
    second = nvtxRangeStartA("second");
    nvtxRangeEnd(first);
  }
  CHECK(busytime::collect().warnings.empty());
  launch_on_worker(3us);
  nvtxRangeEnd(second);
  const busytime::report report = busytime::collect();
  CHECK(warnings_with(report, R"(unclear: "first" and "second")") == 1);
  CHECK(ns(row(report, variable("BY") == "threads" ? "second" : "first/second").busy) == 3000);
}

TEST_CASE("ranges of requests in flight stay siblings, however many overlap") {
  if (ran_for_each(importing_nvtx(), "IN", {"nothing", "push"})) return;
  const bool pushes = variable("IN") == "push";
  std::deque<nvtxRangeId_t> in_flight;
  for (int i = 0; i < 1000; ++i) {
    if (pushes) nvtxRangePushA("submit");
    in_flight.push_back(nvtxRangeStartA("request"));
    fake::kernel({1us});
    if (pushes) nvtxRangePop();
    if (in_flight.size() < 300) continue;
    nvtxRangeEnd(in_flight.front());
    in_flight.pop_front();
  }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == (pushes ? words{"submit", "submit/request"} : words{"request"}));
  CHECK(report.scopes.back().calls == 1000);
  CHECK(report.scopes.back().open_calls == 299);
  CHECK(ns(report.scopes.back().busy_per_call.value().max) == 1000);
}

TEST_CASE("a start/end range begins anew at a reset, and its recording keeps its domain") {
  if (ran_in_child(fake_gpu())) return;
  const scratch folder;
  busytime::options settings;
  settings.import_nvtx = true;
  settings.record = folder / "run";
  REQUIRE(busytime::start(settings));
  nvtxEventAttributes_t attributes{};
  attributes.size = sizeof attributes;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = "job";
  on_thread_named("worker",
                  [&] { nvtxDomainRangeStartEx(nvtxDomainCreateA("solver"), &attributes); });
  fake::kernel({1us});
  busytime::reset();
  fake::kernel({2us});
  CHECK(ns(row(busytime::collect(), "job").busy) == 2000);
  CHECK(ns(row(busytime::replay(folder / "run").result, "job").busy) == 2000);
  CHECK_THAT(support::read_file(folder / "run"), ContainsSubstring(R"("job" "" "solver")"));
}

#ifdef NVTX3EXT_CBID_nvtxRangePushPayload
TEST_CASE("the payload extension's ranges are named by their message, or else by their schema") {
  if (ran_in_child(importing_nvtx())) return;
  struct request {
    std::int32_t size;
    const char* name;
  };
  std::array<nvtxPayloadSchemaEntry_t, 2> entries{};
  entries[0].type = NVTX_PAYLOAD_ENTRY_TYPE_INT32;
  entries[1].type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING;
  entries[1].flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE;
  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES;
  schema.name = "schema";
  schema.entries = entries.data();
  schema.numEntries = entries.size();
  nvtxDomainHandle_t domain = nvtxDomainCreateA("service");
  CHECK(nvtxDomainIsEnabled(domain) == 1);
  request value{7, "message"};
  const nvtxPayloadData_t payload{nvtxPayloadSchemaRegister(domain, &schema), sizeof value, &value};

  nvtxRangePushA("closed by payload");
  fake::kernel({1us});
  nvtxRangePopPayload(nullptr, nullptr, 0);
  nvtxRangePushPayload(domain, &payload, 1);
  fake::kernel({2us});
  nvtxDomainRangePop(domain);
  value.name = nullptr;
  const nvtxRangeId_t id = nvtxRangeStartPayload(domain, &payload, 1);
  launch_on_worker(4us);
  nvtxRangeEndPayload(domain, id, nullptr, 0);
  fake::kernel({8us});

  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"closed by payload", "message", "schema", "(unscoped)"});
  CHECK(ns(row(report, "closed by payload").busy) == 1000);
  CHECK(ns(row(report, "message").busy) == 2000);
  CHECK(ns(row(report, "schema").busy) == 4000);
}
#endif

TEST_CASE("an autograd thread has a caller only under the launcher, and a data loader is none") {
  if (ran_for_each(fake_gpu(), "BUSYTIME_FOLLOW_AUTOGRAD", {"", "1"})) return;
  busytime::scope backward{"backward"};
  fake::kernel({1us});
  beside_scope(
      "load", [] { fake::fill({2us}, 1); },
      [] { on_thread_named("pt_autograd_0", [] { fake::kernel({4us}); }); });
  const bool launched = !variable("BUSYTIME_FOLLOW_AUTOGRAD").empty();
  CHECK(ns(backward.stop().get().busy) == (launched ? 5000 : 1000));
  CHECK(busytime::collect().warnings.empty());
}

TEST_CASE("several possible callers of backward are said to leave the owner unclear") {
  if (ran_in_child(fake_gpu({"BUSYTIME_FOLLOW_AUTOGRAD=1"}))) return;
  BUSYTIME_SCOPE("first");
  fake::kernel({1us});
  beside_scope(
      "second", [] { fake::kernel({2us}); },
      [] { on_thread_named("pt_autograd_0", [] { fake::kernel({4us}); }); });
  const busytime::report report = busytime::collect();
  CHECK(warnings_with(report, "several threads may have called backward()") == 1);
  CHECK(ns(row(report, "second").busy) == 6000);
}

TEST_CASE("an unclear caller of backward matters in a pause only if a graph is being captured") {
  if (ran_for_each(fake_gpu({"BUSYTIME_FOLLOW_AUTOGRAD=1"}), "CAPTURE", {"", "1"})) return;
  const bool captures = !variable("CAPTURE").empty();
  BUSYTIME_SCOPE("first");
  fake::kernel({1us});
  busytime::pause();
  if (captures) fake::call("cuStreamBeginRecaptureToGraph");
  beside_scope(
      "second", [] { fake::kernel({2us}); },
      [] {
        on_thread_named("pt_autograd_0", [] {
          BUSYTIME_SCOPE("node");
          fake::kernel({4us});
        });
      });
  CHECK(warnings_with(busytime::snapshot(), "unclear") == (captures ? 1 : 0));
}

TEST_CASE("a report tells when, how and on what the program ran") {
  if (ran_in_child(fake_gpu({"FAKE_DRIVER_VERSION=13020"}))) return;
  const scratch folder;
  busytime::options settings;
  settings.record = folder / "run";
  REQUIRE(busytime::start(settings));
  fake::kernel({});
  const busytime::report report = busytime::collect();
  const auto age = std::chrono::system_clock::now().time_since_epoch() -
                   std::chrono::milliseconds{report.started_unix_ms};
  CHECK((age >= 0s && age < 5min));
  CHECK(report.command_line == words{support::self_path()});
  CHECK(report.driver_version == "13.2");
  CHECK(report.cupti_version == 130001);
  CHECK_THAT(support::read_file(folder / "run"),
             ContainsSubstring("\"GPU-00112233-4455-6677-8899-aabbccddeeff\""));
}

}  // namespace rig
