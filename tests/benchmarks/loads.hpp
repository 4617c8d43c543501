// The benchmark's loads: a shared library that the worker links and that Python opens.
#pragma once

#include <busytime/scope.hpp>
#include <string>

/// Carries out one request and returns a line of JSON, valid until the next call; a failure gives
/// {"error": ...}. The requests:
///
///   context              creates the CUDA context
///   prepare MARKS        builds the loads; each call of a load is then wrapped in MARKS, one of
///                        none, events, scope and scope_with_stream
///   run LOAD CALLS CPU   times CALLS calls on processor CPU (-1: any), after a short warm-up
///   step LOAD CALLS CPU  the same without the warm-up, and it only begins on that processor
///   scopes COUNT         times COUNT empty scopes, and as many clock reads
///   usage                the process's CPU time and memory, and the device's memory
///   launched             the calls and operations so far, by scope name
extern "C" const char* busytime_bench_answer(const char* request);

namespace bench {

/// Waits for a ticket, and says whether its measurement is complete.
using ticket_reader = bool (*)(const busytime::ticket&);

/// JSON: how long after a kernel's end `read` returned, `count` times, under other threads'
/// traffic.
std::string ticket_latency(int count, ticket_reader read);

}  // namespace bench
