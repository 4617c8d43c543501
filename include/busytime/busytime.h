/* busytime for C99, and for any language that can call C. docs/interface.md is its manual.
 *
 * The functions are defined by busytime::compiled, or by any C++ file in the program that includes
 * <busytime/busytime.hpp>. They share the engine with the C++ interface, so scopes from both nest.
 * None throws, and all accept a null pointer. Names are copied. Times are in milliseconds. */
#ifndef BUSYTIME_BUSYTIME_H
#define BUSYTIME_BUSYTIME_H

#include <stddef.h>
#include <stdint.h>

#include "detail/abi/default_stream.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg) */

/* cudaStream_t and CUstream are pointers to this. */
struct CUstream_st;

/* Scopes */

/** Charges the GPU work that this thread launches to `name`, until `busytime_pop`. */
void busytime_push(const char* name);

/** The same with an event pair on `stream`, for `elapsed_ms`. The stream filters nothing. */
void busytime_push_stream(const char* name, struct CUstream_st* stream);

/** Closes this thread's latest push. Fails, with a warning in the report, if there is none. */
int busytime_pop(void);

/** Adds to the work of this thread's innermost scope, which reports divide by its busy time. */
void busytime_add_work(double bytes, double flops);

/** The same for tokens, frames or rows, of which reports give the time and energy per item. */
void busytime_add_items(double items);

/** Names a stream in reports and for NVTX. */
void busytime_name_stream(struct CUstream_st* stream, const char* name);

/* Tickets: the figures of one call */

typedef struct busytime_scope busytime_scope;
typedef struct busytime_ticket busytime_ticket;

/** Opens a scope, which one call of `busytime_close` or `busytime_stop` ends and frees. */
busytime_scope* busytime_open(const char* name);
busytime_scope* busytime_open_stream(const char* name, struct CUstream_st* stream);

/** Also takes the launches of every thread that has no scope of its own open. */
busytime_scope* busytime_open_all_threads(const char* name);

/** `busytime_add_work` for a scope that need not be the innermost. */
void busytime_scope_add_work(busytime_scope* scope, double bytes, double flops);
void busytime_scope_add_items(busytime_scope* scope, double items);

void busytime_close(busytime_scope* scope);

/** Any thread may read the ticket, any number of times, until `busytime_ticket_free`. */
busytime_ticket* busytime_stop(busytime_scope* scope);

/** A time that could not be measured is negative, and `reason` says why. */
typedef struct busytime_measurement {
  /** The caller sets it to the struct's size, and gets back the number of bytes filled in. */
  size_t size;
  uint64_t operations;
  double busy_ms, self_busy_ms, sum_ms, span_ms, gaps_ms, delay_ms, shared_ms;
  double elapsed_ms, host_ms, loading_ms;
  /** 0 when waiting timed out or some of the call's work went unmeasured. */
  int complete;
  char reason[508];
  /** Negative, with no reason, unless CUPTI records context switches. */
  double preempted_ms;
  double latency_ms;
  /** From a series: the number that the call was added with. */
  int64_t number;
} busytime_measurement;

/** Waits for the call's work. After the options' timeout it gives what is known, as incomplete. */
int busytime_ticket_get(const busytime_ticket* ticket, busytime_measurement* result);

/** The same, but BUSYTIME_PENDING and no result after `timeout_ms`. With 0 it never waits. */
int busytime_ticket_get_for(const busytime_ticket* ticket, double timeout_ms,
                            busytime_measurement* result);

void busytime_ticket_free(busytime_ticket* ticket);

/* Series: every call's figures, once and in order. Any thread may add and take. */

typedef struct busytime_series busytime_series;

/** It holds at most `capacity` calls, or 32,768 if that is 0. Null after a failure. */
busytime_series* busytime_series_create(size_t capacity);

/** Takes over the ticket, and frees it. A full series drops its oldest call. */
void busytime_series_add(busytime_series* series, busytime_ticket* ticket, int64_t number);

/** Takes the oldest call. BUSYTIME_PENDING if there is none, or it is unfinished after
 * `timeout_ms`. With 0 it never waits, and a negative one stands for the options' timeout. */
int busytime_series_take(busytime_series* series, double timeout_ms, busytime_measurement* result);

/** The calls that it holds, and those that it has dropped. */
size_t busytime_series_size(const busytime_series* series);
uint64_t busytime_series_lost(const busytime_series* series);

void busytime_series_free(busytime_series* series);

/* Reports: the figures of all calls. Each waits for the work launched so far. */

/** Prints the text report to stderr; prints nothing when busytime is switched off. */
int busytime_print(void);

/** Writes a file whose ending picks the format, such as .txt, .json or .html. */
int busytime_write(const char* path);

/** The report as JSON, which the caller gives to `busytime_free`; null after a failure. It waits
 * at most `timeout_ms`, or for the options' timeout if that is negative. */
char* busytime_report_json(double timeout_ms);

void busytime_free(char* text);

/* Intervals: reports of what finished since the last one */

typedef struct busytime_interval busytime_interval;

/** Null when busytime is switched off, which reads as an empty report. */
busytime_interval* busytime_interval_create(void);

/** What finished since the last call, or since `busytime_interval_create`, as
 * `busytime_report_json` gives it. With a `timeout_ms` of 0 it waits for nothing. */
char* busytime_interval_next_json(busytime_interval* interval, double timeout_ms);

void busytime_interval_free(busytime_interval* interval);

/* Switches */

enum { BUSYTIME_MODE_ON = 0, BUSYTIME_MODE_EVENTS = 1, BUSYTIME_MODE_OFF = 2 };

/** The members of busytime::options. Zero or null keeps a member's default. */
typedef struct busytime_options {
  /** The caller sets it to the struct's size. */
  size_t size;
  const char* report;
  const char* cupti;
  const char* record;
  double timeout_ms;
  int mode;
  int import_nvtx, api, unified_memory, timeline;
  uint32_t sample;
  const char* window;
  uint32_t every_ms;
  int whole_graphs, detach;
  int counters;
  uint32_t counters_interval_us;
  int energy, memory, host;
  int detach_records;
  int arguments;
  const char* budget;
  const char* slow_calls;
  int lines;
} busytime_options;

/** Begins tracing now and not at the first scope. `options` may be null. */
int busytime_start(const busytime_options* options);

/** Drops what was gathered, and the work that is still in flight. Open scopes begin anew. */
void busytime_reset(void);

/** Stops gathering, on all threads, until `busytime_resume`. */
void busytime_pause(void);
void busytime_resume(void);

/* Errors */

/** What the functions that return an int return. */
enum { BUSYTIME_OK = 0, BUSYTIME_FAILED = 1, BUSYTIME_PENDING = 2 };

/** Why this thread's latest failed call failed; empty if none has. */
const char* busytime_error(void);

/* For the macros below, and for bindings that know their caller's place in the source. A null
 * `stream` stands for `default_stream`: 0 for no event pair, 1 for the legacy default stream and 2
 * for the per-thread one. */
void busytime_push_at(const char* name, struct CUstream_st* stream, int default_stream,
                      const char* file, int line);
busytime_scope* busytime_open_at(const char* name, struct CUstream_st* stream, int default_stream,
                                 const char* file, int line);
busytime_scope* busytime_open_all_threads_at(const char* name, const char* file, int line);
void busytime_name_stream_as(struct CUstream_st* stream, int default_stream, const char* name);

/* NOLINTEND(modernize-use-using, modernize-redundant-void-arg) */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#ifdef BUSYTIME_DISABLE

#include "detail/abi/c_disabled.h"

#else

/* These add the caller's place, and what stream 0 means under its flags. The functions of the same
 * names, which other languages call, have no place and take 0 for the legacy default stream. */
#define busytime_push(name) busytime_push_at(name, NULL, 0, __FILE__, __LINE__)
#define busytime_push_stream(name, stream) \
  busytime_push_at(name, stream, BUSYTIME_DEFAULT_STREAM, __FILE__, __LINE__)
#define busytime_open(name) busytime_open_at(name, NULL, 0, __FILE__, __LINE__)
#define busytime_open_stream(name, stream) \
  busytime_open_at(name, stream, BUSYTIME_DEFAULT_STREAM, __FILE__, __LINE__)
#define busytime_open_all_threads(name) busytime_open_all_threads_at(name, __FILE__, __LINE__)
#define busytime_name_stream(stream, name) \
  busytime_name_stream_as(stream, BUSYTIME_DEFAULT_STREAM, name)

#endif

#endif
