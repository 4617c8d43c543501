#include "samples.hpp"

#include <busytime/detail/analysis/findings/findings.hpp>
#include <utility>

namespace samples {

using busytime::cause;
using busytime::causes;
using busytime::duration;
using busytime::idle_cause;
using busytime::ordering;
using busytime::report;
using busytime::scope_row;
using busytime::slice;

namespace {

void set_statistics(busytime::statistics& to, std::uint64_t calls, double sum) {
  const duration each = ms(sum / static_cast<double>(calls));
  to = {calls, ms(sum), each, each, each * 0.9, each * 1.2, each * 0.05};
}

busytime::api_row api(std::string name, std::uint64_t calls, double sum, double share) {
  busytime::api_row result;
  set_statistics(result, calls, sum);
  result.name = std::move(name);
  result.share = share;
  result.startup = share == 0;
  return result;
}

slice operation(slice::type kind, double start, double end, double launched, std::uint32_t name,
                std::uint32_t stream, std::uint32_t scope) {
  return {kind, cause::other, ms(start), ms(end), ms(launched), 4242, name, stream, scope};
}

slice wait(cause why, double start, double end, std::uint32_t stream, std::uint32_t scope) {
  return {slice::type::wait, why, ms(start), ms(end), {}, 0, 0, stream, scope};
}

}  // namespace

scope_row row(busytime::scope_path path, std::uint64_t calls, std::uint64_t operations,
              double busy) {
  scope_row result;
  result.path = std::move(path);
  result.calls = calls;
  result.operations = operations;
  result.busy = result.self_busy = result.sum = ms(busy);
  result.streams.push_back({{0, 13, {}}, operations, ms(busy), ms(busy), {}, {}});
  result.devices.push_back({0, operations, ms(busy), ms(busy), {}, {}});
  if (calls == 0) return result;
  result.file = "/src/solver.cu";
  result.line = 42;
  result.span = ms(busy);
  result.gaps = result.delay = result.shared = result.loading = duration{};
  result.gap_causes = result.delay_causes = causes{};
  result.host = ms(0.004 * static_cast<double>(operations));
  result.first_call_host = result.host / static_cast<double>(calls);
  const duration each = ms(busy / static_cast<double>(calls));
  result.busy_per_call = {each * 0.9, each, each * 1.1, each * 1.15, each * 1.2};
  return result;
}

void add_gaps(scope_row& to, duration causes::*cause, double time) {
  (*to.gap_causes).*cause += ms(time);
  *to.gaps += ms(time);
  *to.span += ms(time);
}

void add_delay(scope_row& to, duration causes::*cause, double time) {
  (*to.delay_causes).*cause += ms(time);
  *to.delay += ms(time);
}

void add_blocker(scope_row& to, busytime::scope_path path, ordering via, double in_gaps,
                 double in_delay) {
  const bool ordered = via != ordering::none;
  add_gaps(to, ordered ? &causes::dependency : &causes::contention, in_gaps);
  add_delay(to, ordered ? &causes::dependency : &causes::contention, in_delay);
  to.blockers.push_back({std::move(path),
                         "hog(float*)",
                         ms(in_gaps + in_delay),
                         ms(in_gaps),
                         ordered ? cause::dependency : cause::contention,
                         via,
                         {0, 21, "background"}});
}

busytime::kernel_row kernel(std::string name, std::uint64_t calls, double sum,
                            std::uint32_t blocks) {
  busytime::kernel_row result;
  set_statistics(result, calls, sum);
  result.name = std::move(name);
  result.share = 1;
  result.launches.push_back(
      {0, {blocks, 1, 1}, {256, 1, 1}, 32, 0, 0, calls, ms(sum), blocks / 1056.0, 1.0, "warps"});
  return result;
}

busytime::copy_row copy(std::string kind, std::string memory, std::uint64_t calls,
                        std::uint64_t bytes, double sum, double host) {
  busytime::copy_row result;
  set_statistics(result, calls, sum);
  result.kind = std::move(kind);
  result.memory = std::move(memory);
  result.share = 1;
  result.bytes = bytes;
  result.bytes_per_second = static_cast<double>(bytes) / sum * 1000;
  result.host = ms(host);
  return result;
}

report program(std::vector<scope_row> rows, double wall) {
  report result;
  result.source = busytime::source::cupti;
  result.wall = result.observed = ms(wall);
  result.host = "node7";
  result.process = 4242;
  result.devices.push_back({0, "Example GPU", 132, 0, duration{}});
  for (const scope_row& each : rows) {
    if (each.path.size() != 1) continue;
    *result.devices[0].busy += each.busy.value_or(duration{});
    result.devices[0].operations += each.operations;
  }
  result.scopes = std::move(rows);
  return result;
}

busytime::device_account account(double kernels, std::vector<busytime::idle_time> idle_by) {
  duration idle{};
  for (const busytime::idle_time& part : idle_by) idle += part.time;
  return {ms(kernels) + idle, ms(kernels), {}, idle, std::move(idle_by)};
}

report small() {
  scope_row saxpy = row({"saxpy"}, 10, 10, 0.652);
  add_delay(saxpy, &causes::launch, 0.04);
  saxpy.kernels = {kernel("saxpy(int, float, float const*, float*)", 10, 0.652)};
  report result = program({saxpy}, 1.5);
  result.kernels = saxpy.kernels;
  return result;
}

report full() {
  const std::string sort_kernel =
      "void cub::CUB_300001_SM_900::detail::radix_sort::DeviceRadixSortOnesweepKernel<cub::"
      "CUB_300001_SM_900::detail::radix::policy_hub<unsigned int, cub::NullType>::Policy1000, "
      "false, unsigned int>(int*, unsigned int const*)";
  scope_row upload = row({"step", "upload"}, 100, 100, 40);
  upload.copies = {copy("HtoD", "pageable", 100, 400U << 20U, 40, 52)};
  upload.api = {api("cudaMemcpyAsync", 100, 52, 1)};
  upload.host = ms(53);
  upload.streams[0].id = 14;
  upload.streams[0].name = "copy";
  add_delay(upload, &causes::launch, 0.9);

  scope_row sort = row({"step", "sort"}, 100, 600, 4.4);
  sort.line = 57;
  sort.kernels = {kernel(sort_kernel, 600, 4.4, 132)};
  sort.elapsed = ms(129.2);
  sort.elapsed_calls = 100;
  sort.shared = ms(1.1);
  sort.shared_with = {{{"(unscoped)"}, "hog(float*)", ms(1.1)}};
  add_blocker(sort, {"(unscoped)"}, ordering::none, 20, 100);
  add_gaps(sort, &causes::launch, 0.7);

  scope_row step = row({"step"}, 100, 700, 44.4);
  step.self_busy = duration{};
  step.host = ms(210);
  step.first_call_host = ms(3);
  step.shared = sort.shared;
  step.streams = {upload.streams[0], sort.streams[0]};
  step.kernels = sort.kernels;
  step.copies = upload.copies;
  step.unified_memory = {{{"HtoD", "coherence", 8, 1U << 20U, ms(0.2)}}, 3, ms(0.4), 0, 0, 0};
  add_blocker(step, {"(unscoped)"}, ordering::none, 120, 0);
  add_gaps(step, &causes::host, 30);
  add_gaps(step, &causes::launch, 1.2);
  add_gaps(step, &causes::other, 2.5);
  step.host_stalls = {{"cudaFree", ms(24)}};

  scope_row unscoped = row({"(unscoped)"}, 0, 100, 125);
  unscoped.reason = "work outside every scope has no calls";
  unscoped.kernels = {kernel("hog(float*)", 100, 125)};

  report result = program({step, upload, sort, unscoped}, 220);
  result.rank = 3;
  result.warnings = {"pop() was called with no scope open"};
  result.kernels = {unscoped.kernels[0], sort.kernels[0]};
  result.kernels[0].share = 0.966;
  result.kernels[1].share = 0.034;
  result.kernels[1].launches[0].static_shared = 34816;
  result.kernels[1].launches[0].occupancy = 0.375;
  result.kernels[1].launches[0].limiter = "registers, shared memory";
  result.copies = upload.copies;
  result.api_traced = true;
  result.api = {api("context creation", 1, 180, 0), api("cudaMemcpyAsync", 100, 52, 0.684),
                api("cudaFree", 100, 24, 0.316)};
  result.unified_memory = step.unified_memory;
  result.names = {"[copy HtoD]", sort_kernel};
  result.streams = {{0, 14, "copy"}, {0, 13, {}}};
  const std::vector<slice> call = {wait(cause::launch, 1.0, 1.01, 0, 0),
                                   operation(slice::type::copy, 1.01, 1.41, 1.0, 0, 0, 1),
                                   wait(cause::host, 1.41, 1.7, 1, 0),
                                   wait(cause::contention, 1.7, 2.9, 1, 0),
                                   operation(slice::type::kernel, 2.9, 2.93, 1.7, 1, 1, 2),
                                   operation(slice::type::kernel, 2.92, 2.95, 1.71, 1, 1, 2)};
  result.scopes[0].slowest = {ms(0.45), ms(1.94), call, false};
  result.timeline = {
      call,
      {{ms(0.99), ms(1.5), 4242, 1}, {ms(1.69), ms(1.72), 4242, 2}, {ms(0.98), ms(3), 4242, 0}},
      false};
  // A later call that was already waiting when the first one started.
  result.timeline->slices.push_back(wait(cause::dependency, 1.71, 2.92, 1, 2));
  result.findings = busytime::detail::find_findings(result);

  result.timeline->slices[1].bytes = 4U << 20U;
  result.timeline->slices[4].grid = {132, 2, 1};
  result.timeline->slices[4].block = {256, 1, 1};
  result.names.emplace_back("cudaStreamSynchronize");
  result.timeline->waits = {{ms(1.75), ms(2.96), 4242, 2}};
  result.scopes[2].domain = "CCCL";
  busytime::device_row& device = result.devices[0];
  device.uuid = "GPU-01234567-89ab-cdef-0123-456789abcdef";
  device.account =
      account(129.4, {{idle_cause::api_call, {"step"}, "cudaFree", ms(24), 100},
                      {idle_cause::synchronization, {}, "cudaStreamSynchronize", ms(6), 99},
                      {idle_cause::launch, {"step", "sort"}, "", ms(0.6), 500}});
  device.account->copies = ms(40);
  device.account->window += ms(40);
  result.started_unix_ms = 1'800'000'000'000;
  result.command_line = {"./solver", "--steps", "100"};
  result.driver_version = "13.0";
  result.cupti_version = 130001;
  return result;
}

report special_launches() {
  report result = small();
  result.kernels = {kernel("quick(float*)", 10, 0.4), kernel("confined(float*)", 10, 0.2)};
  std::vector<busytime::launch_row>& launches = result.kernels[0].launches;
  launches.push_back(kernel("", 1, 0.1, 65536).launches[0]);
  launches[1].slowed_by_tracing = true;
  result.kernels[1].launches[0].multiprocessors = 16;
  return result;
}

report events_only() {
  report result;
  result.source = busytime::source::events;
  result.reason = "CUPTI is held by another tool";
  result.wall = result.observed = ms(20);
  scope_row& solve = result.scopes.emplace_back();
  solve.path = {"solve"};
  solve.calls = solve.elapsed_calls = 2;
  solve.elapsed = ms(12.5);
  solve.host = ms(0.25);
  solve.reason = result.reason;
  return result;
}

const std::vector<std::string>& hostile_names() {
  static const std::vector<std::string> names = {
      R"(say "hi", \ back)",
      "two\nlines\r\tand a tab",
      "</script><script>document.title='taken'</script>",
      "<!--<script></pre></noscript><img src=x onerror=\"document.title='taken'\">&amp;",
      "=HYPERLINK(\"x\")",
      " +1",
      "-2",
      "1/2",
      "@SUM(A1);=1+1",
      "＝1+1",
      "\x1b[2J\x1b]0;title\x07\xc2\x9b\x7f",
      {'a', '\xe2', '\x80', '\xae', 'b', '\xe2', '\x81', '\xa6', '\xe2', '\x80', '\xa8'},
      "排序 Сортировка فرز 🚀",
      "bad \xff\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 cut \xe6\x8e",
      {'n', 'u', 'l', '\0', '%', 's', '%', 'n'},
      "__proto__"};
  return names;
}

report hostile() {
  report result = program({}, 100);
  result.timeline.emplace();
  std::vector<busytime::idle_time> idle;
  for (const std::string& name : hostile_names()) {
    const auto index = static_cast<std::uint32_t>(result.scopes.size());
    scope_row each = row({name}, 1, 2, 1);
    each.file = each.reason = each.domain = name;
    each.kernels = {kernel(name, 2, 1)};
    each.kernels[0].launches[0].limiter = name;
    each.copies = {copy(name, name, 1, 1, 1, 1)};
    each.api = {api(name, 1, 1, 1)};
    each.streams.push_back({{0, 14, name}, 1, ms(1), ms(1), ms(1), ms(0)});
    add_blocker(each, {name, name}, ordering::event, 1, 1);
    each.blockers[0].kernel = name;
    each.blockers[0].stream.name = name;
    each.shared_with = {{{name}, name, ms(1)}};
    each.host_stalls = {{name, ms(1)}};
    each.slowest = {ms(1), ms(1), {operation(slice::type::kernel, 2, 3, 1, index, index, index)}};
    result.timeline->slices.push_back(each.slowest->slices[0]);
    result.timeline->ranges.push_back({ms(0.5), ms(1.5), index + 1, index});
    result.kernels.push_back(each.kernels[0]);
    result.copies.push_back(each.copies[0]);
    result.api.push_back(each.api[0]);
    result.names.push_back(name);
    result.streams.push_back({0, index + 1, name});
    result.warnings.push_back(name);
    if (index < 5) result.findings.push_back({"blocked", {name}, name, 1, ms(1), name, name});
    result.host += name;
    result.command_line.push_back(name);
    result.timeline->waits.push_back({ms(1), ms(1.2), index + 1, index});
    idle.push_back({idle_cause::api_call, {name}, name, ms(1), 1});
    result.scopes.push_back(each);
  }
  result.reason = result.unified_memory_reason = result.devices[0].name = result.host;
  result.driver_version = result.devices[0].uuid = result.host;
  result.devices[0].account = account(16, idle);
  return result;
}

}  // namespace samples
