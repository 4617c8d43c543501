#include <string>
#include <utility>

#include "samples.hpp"

namespace samples {

using busytime::causes;
using busytime::idle_cause;
using busytime::report;
using busytime::scope_row;
using std::to_string;

namespace {

/// A different word for each number, without digits.
std::string word(std::uint32_t number) {
  std::string out;
  for (const char digit : to_string(number)) out.push_back(static_cast<char>(digit - '0' + 'a'));
  return out;
}

std::string prose(std::size_t words) {
  std::string out;
  while (words-- > 0) out += "lengthy ";
  return out;
}

std::string kernel_name(std::uint32_t number) {
  return "void fusion_" + word(number) + std::string(60, 'k') + "<" + std::string(900, 'T') +
         ">(int)";
}

scope_row troubled(busytime::scope_path path, std::uint32_t number, double busy) {
  scope_row result = row(std::move(path), 200, 400, busy);
  add_gaps(result, &causes::host, busy);
  add_blocker(result, {"other"}, busytime::ordering::none, busy, busy);
  result.kernels = {kernel(kernel_name(number % 3000), 400, busy)};
  result.host_stalls = {{"cudaFree", ms(busy)}};
  result.open_calls = 1;
  return result;
}

void add_huge_scopes(std::vector<scope_row>& rows) {
  busytime::scope_path path;
  for (std::uint32_t depth = 0; depth < 64; ++depth) {
    path.push_back(word(depth) + std::string(1000, '<'));
    scope_row& added = rows.emplace_back(troubled(path, depth, 5000));
    added.reason = word(depth) + prose(200);
    for (std::uint32_t id = 20; id < 1019; ++id) {
      added.streams.push_back({{static_cast<int>(id % 8), id, {}}, id, ms(id), ms(id), {}, {}});
    }
  }
  for (std::uint32_t i = 0; rows.size() < 16000; ++i) {
    rows.push_back(troubled({"phase " + word(i)}, i, 100 + i));
    for (std::uint32_t j = 0; j < 82; ++j) {
      rows.push_back(troubled({"phase " + word(i), "op " + word(j)}, i * j, 1));
    }
  }
}

void add_huge_timeline(report& to) {
  busytime::timeline_window& timeline = to.timeline.emplace();
  timeline.truncated = true;
  for (std::uint32_t id = 0; id < 1000; ++id) to.streams.push_back({0, id + 1, {}});
  for (std::uint32_t i = 0; i < 1U << 17U; ++i) {
    const busytime::duration start = ms(0.01 * i), end = start + ms(0.006);
    const std::uint32_t stream = i % 2 == 0 ? 0 : i % 1000;
    timeline.slices.push_back({{}, {}, start, end, start, 1, i % 3000, stream, i % 16000});
    timeline.ranges.push_back({start, end, 1 + i % 3, i % 16000});
  }
  const auto first = timeline.slices.begin();
  for (std::size_t i = 0; i < to.scopes.size(); i += 10) {
    to.scopes[i].slowest = {ms(1), ms(2), {first, first + 128}, true};
  }
}

}  // namespace

report numbered() {
  std::vector<scope_row> rows;
  std::vector<busytime::idle_time> idle;
  for (int step = 0, op = 0; step < 1000; ++step) {
    const std::string outer = "XlaModule:#hlo_module=jit_f,program_id=" + to_string(step) + "#";
    rows.push_back(row({outer}, 1, 15, 1.5));
    idle.push_back({idle_cause::synchronization, {outer}, "cudaStreamSynchronize", ms(0.5), 1});
    for (int i = 0; i < 15; ++i) {
      const std::string name = "aten::mul, op_id = " + to_string(++op) + ", seq = 7";
      rows.emplace_back(row({outer, name}, 1, 1, 0.1)).kernels = {kernel("mul(float*)", 1, 0.1)};
    }
  }
  rows.push_back(row({"evaluate"}, 1, 1, 2));
  report result = program(std::move(rows), 2100);
  result.devices[0].account = account(1502, std::move(idle));
  result.kernels = {kernel("mul(float*)", 15000, 1500)};
  return result;
}

report huge() {
  report result = full();
  result.scopes.clear();
  add_huge_scopes(result.scopes);
  result.wall = result.observed = ms(100000);
  result.complete = false;
  result.lost = {1000000, 1000000, 1000000, 1000000, 1000000, 1000000};
  result.sample = 10;
  result.reason = prose(300);
  result.warnings.assign(32, prose(300));
  result.command_line.assign(100000, prose(8));
  const busytime::scope_path& deep = result.scopes[63].path;
  result.findings.assign(5, {"blocked", deep, prose(50), 1, ms(9), prose(200), prose(200)});
  std::vector<busytime::idle_time> idle{{idle_cause::host, deep, "", ms(900), 9}};
  for (std::uint32_t i = 0; i < 500; ++i) {
    idle.push_back({static_cast<idle_cause>(i % 5), {word(i)}, "cudaFree", ms(50), 9});
  }
  result.devices.clear();
  for (int id = 0; id < 8; ++id) {
    result.devices.push_back({id, prose(30), 132, 1000000, ms(900), account(900, idle)});
  }
  result.kernels.clear();
  result.names.clear();
  for (std::uint32_t i = 0; i < 3000; ++i) {
    busytime::kernel_row& added = result.kernels.emplace_back(kernel(kernel_name(i), 9, 1));
    added.launches[0].slowed_by_tracing = true;
    added.launches.resize(6, busytime::launch_row{added.launches[0]});
    result.names.push_back(added.name);
  }
  result.copies.resize(35, busytime::copy_row{result.copies[0]});
  result.api.resize(400, busytime::api_row{result.api[1]});
  result.unified_memory = {{18, {"HtoD", "coherence", 8, 4096, ms(1)}}, 3, ms(1), 0, 0, 0};
  add_huge_timeline(result);
  return result;
}

}  // namespace samples
