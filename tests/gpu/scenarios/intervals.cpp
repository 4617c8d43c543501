// Services that a monitor reads while they run.
#include <functional>
#include <future>

#include "../rig/graphs.hpp"
#include "fifths.hpp"

namespace gpu {
namespace {

/// Adds up intervals. Rows go by their last name.
struct interval_sums {
  void add(const busytime::report& next) {
    ++intervals;
    with_work_in_flight += next.lost.pending > 0 ? 1 : 0;
    if (!next.complete) incomplete.push_back(next.reason);
    const auto ns = [](std::optional<busytime::duration> time) {
      return time ? whole_ns(*time) : 0;
    };
    for (const busytime::scope_row& each : next.scopes) {
      std::map<std::string, long long>& row = rows[each.path.back()];
      row["calls"] += static_cast<long long>(each.calls);
      row["operations"] += static_cast<long long>(each.operations);
      row["busy_ns"] += ns(each.busy);
      row["sum_ns"] += ns(each.sum);
      row["gaps_ns"] += ns(each.gaps);
    }
    for (const busytime::device_row& device : next.devices) {
      on_device += device.operations;
      device_busy_ns += ns(device.busy);
    }
  }

  long intervals = 0, with_work_in_flight = 0;
  std::uint64_t on_device = 0;
  long long device_busy_ns = 0;
  std::vector<std::string> incomplete;
  std::map<std::string, std::map<std::string, long long>> rows;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(interval_sums, intervals, with_work_in_flight, on_device,
                                   device_busy_ns, incomplete, rows)

constexpr int service_workers = 16, model_kernels = 120, reply_kernels = 5;

void serve(cudaStream_t on, const executable& model, long requests) {
  for (long i = 0; i < requests; ++i) {
    BUSYTIME_SCOPE("request");
    ok(cudaGraphLaunch(model.get(), on));
    {
      BUSYTIME_SCOPE("reply");
      for (int k = 0; k < reply_kernels; ++k) spin(on, 0us);
    }
    ok(cudaStreamSynchronize(on));
  }
}

/// Launches `argument` operations, a multiple of 10,000, and reads an interval every 100 ms.
SCENARIO(monitored_workers) {
  ok(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  busytime::start();
  load_kernels();
  const graph captured = capture(stream(), [] {
    BUSYTIME_SCOPE("model");
    for (int k = 0; k < model_kernels; ++k) spin(stream(), 0us);
  });
  std::vector<std::pair<cudaStream_t, executable>> workers;
  std::generate_n(std::back_inserter(workers), service_workers, [&] {
    return std::pair{new_stream(), instantiate(captured)};
  });

  const long requests = std::stol(argument) / (model_kernels + reply_kernels);
  busytime::interval monitor;
  interval_sums sums;
  json facts = in_fifths([&] {
    std::vector<std::future<void>> running;
    running.reserve(workers.size());
    for (const auto& [on, model] : workers) {
      running.push_back(std::async(std::launch::async, serve, on, std::cref(model),
                                   requests / service_workers / 5));
    }
    for (std::future<void>& each : running) {
      while (each.wait_for(100ms) == std::future_status::timeout) sums.add(monitor.next());
      each.get();
    }
  });
  sums.add(monitor.next(std::nullopt));
  facts.update(sums);
  facts["requests"] = requests;
  return facts;
}

/// Gives one interval's report for each phase.
SCENARIO(changing_service) {
  busytime::interval monitor;
  load_kernels();
  json facts;
  const auto end_phase = [&](const char* name) {
    facts[name] = json::parse(busytime::to_json(monitor.next(200ms)));
  };
  const auto requests = [](int count, micros length) {
    for (int i = 0; i < count; ++i) {
      BUSYTIME_SCOPE("request");
      spin(stream(), length);
      ok(cudaStreamSynchronize(stream()));
    }
  };
  requests(500, 500us);
  end_phase("quick");
  for (int i = 0; i < 20000; ++i) {
    BUSYTIME_SCOPE("tiny");
    spin(stream(), 0us);
  }
  end_phase("tiny");
  requests(20, 1500us);
  end_phase("slow");

  gate closed;
  closed.hold_now(stream());
  {
    BUSYTIME_SCOPE("request");
    spin(stream(), 500us);
  }
  end_phase("held");
  closed.open();
  end_phase("released");
  return facts;
}

/// A measurement, which no test asserts: the longest that a scope with a launch takes while another
/// thread reads 16,000 rows every 100 ms, in turns of `argument` ms with no reader.
SCENARIO(monitored_rows) {
  busytime::interval monitor;
  load_kernels();
  std::vector<std::string> names;
  names.reserve(16000);
  for (int i = 0; i < 16000; ++i) {
    names.push_back({char('a' + i % 26), char('a' + i / 26 % 26), char('a' + i / 676)});
  }
  const auto launch_all = [&](std::vector<micros>& longest) {
    for (const std::string& name : names) {
      const stopwatch launching;
      {
        const busytime::scope row{name};
        spin(stream(), 0us);
      }
      if (const micros took = launching.read(); took > 100us) longest.push_back(took);
    }
  };
  std::vector<micros> warming_up;
  launch_all(warming_up);

  const std::map<std::string, std::function<std::size_t()>> readers{
      {"interval", [&] { return monitor.next().scopes.size(); }},
      {"none", [] { return std::size_t{0}; }},
      {"snapshot", [] { return busytime::snapshot().scopes.size(); }}};
  json facts;
  for (const auto& [name, read] : readers) {
    std::vector<micros> slow;
    json& found = facts[name];
    auto launcher = std::async(std::launch::async, [&] {
      long launches = 0;
      for (const stopwatch running; running.read() < std::stol(argument) * 1ms; launches += 16000) {
        launch_all(slow);
      }
      return launches;
    });
    while (launcher.wait_for(100ms) == std::future_status::timeout) {
      const stopwatch reading;
      found["rows"].push_back(read());
      found["read_ms"].push_back(std::lround(reading.read() / 1ms));
    }
    found["launches"] = launcher.get();
    found["over_100_us"] = slow.size();
    std::sort(slow.rbegin(), slow.rend());
    slow.resize(std::min<std::size_t>(slow.size(), 5));
    for (const micros each : slow) found["longest_us"].push_back(std::lround(each.count()));
  }
  return facts;
}

}  // namespace
}  // namespace gpu
