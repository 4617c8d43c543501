// One configuration of the benchmark: `busytime_bench_worker none|unused|floor|busytime SOCKET`.
// It answers run.py's requests, a line each: those of loads.hpp, and these:
//
//   report          what the tracer has counted
//   pause           busytime::pause()
//   reset           busytime::reset()
//   open            opens a scope that never closes
//   latency COUNT   times ticket::get
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <busytime/busytime.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

#include "floor.hpp"
#include "loads.hpp"

namespace {

int connect_to(const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int channel = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(channel, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::system_error{errno, std::generic_category(), path};
  }
  return channel;
}

std::string report(const std::string& tracer) {
  if (tracer == "floor") {
    return "{\"bytes\": " + std::to_string(bench::floor_tracer::bytes_received()) + "}";
  }
  std::string text = busytime::to_json(busytime::collect());
  std::replace(text.begin(), text.end(), '\n', ' ');
  return text;
}

/// Every tracer begins as the peers do: after the context exists, before the loads are built.
std::string create_context(const std::string& tracer) {
  std::string reply = busytime_bench_answer("context");
  if (reply.find("\"error\"") != std::string::npos) return reply;  // CUPTI can crash with no driver
  if (tracer == "floor") bench::floor_tracer::start(std::getenv("BUSYTIME_CUPTI"));
  if (tracer == "busytime") busytime::start();
  return reply;
}

std::string answer(const std::string& tracer, const std::string& request) {
  const std::string verb = request.substr(0, request.find_first_of(" \n"));
  if (verb == "context") return create_context(tracer);
  if (verb == "report") return report(tracer);
  if (verb == "latency") {
    return bench::ticket_latency(std::stoi(request.substr(verb.size())),
                                 [](const busytime::ticket& call) { return call.get().complete; });
  }
  if (verb == "pause") {
    busytime::pause();
  } else if (verb == "reset") {
    busytime::reset();
  } else if (verb == "open") {
    busytime::push("forever");
  } else {
    return busytime_bench_answer(request.c_str());
  }
  return "{}";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument{"this program is started by run.py"};
  const std::string tracer = argv[1];
  const int channel = connect_to(argv[2]);

  // Or CUPTI would be set up inside cuInit.
  if (tracer == "none" || tracer == "floor") setenv("BUSYTIME", "off", 1);

  std::FILE* requests = fdopen(channel, "r");
  std::array<char, 256> line{};
  while (std::fgets(line.data(), line.size(), requests) != nullptr) {
    dprintf(channel, "%s\n", answer(tracer, line.data()).c_str());
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "busytime_bench_worker: %s\n", failure.what());
  return 1;
}
