/* busytime.h under BUSYTIME_DISABLE: every call does nothing, and needs no definition to link. */
#pragma once

#include <string.h>

#include "../../busytime.h"

#ifdef BUSYTIME_DISABLE

/* NOLINTBEGIN(modernize-use-nullptr, modernize-redundant-void-arg) */

static inline int busytime_off_ok(void) { return BUSYTIME_OK; }
static inline busytime_scope* busytime_off_scope(void) { return NULL; }
static inline busytime_ticket* busytime_off_ticket(void) { return NULL; }
static inline busytime_interval* busytime_off_interval(void) { return NULL; }
static inline busytime_series* busytime_off_series(void) { return NULL; }
static inline int busytime_off_pending(void) { return BUSYTIME_PENDING; }
static inline size_t busytime_off_count(void) { return 0; }
static inline char* busytime_off_text(void) { return NULL; }

static inline int busytime_off_get(busytime_measurement* result) {
  static const busytime_measurement absent = {sizeof absent,
                                              0,
                                              -1,
                                              -1,
                                              -1,
                                              -1,
                                              -1,
                                              -1,
                                              -1,
                                              -1,
                                              0,
                                              -1,
                                              0,
                                              "busytime is switched off",
                                              -1,
                                              -1,
                                              0};
  const size_t size = result != NULL && result->size < sizeof absent ? result->size : sizeof absent;
  if (result == NULL || size <= sizeof size) return BUSYTIME_FAILED;
  memcpy(result, &absent, size);
  result->size = size;
  return BUSYTIME_OK;
}

/* NOLINTEND(modernize-use-nullptr, modernize-redundant-void-arg) */

/* The argument counts as used, but is not evaluated. */
#define BUSYTIME_OFF(argument) ((void)(0 && ((void)(argument), 0)))

#define busytime_push(name) BUSYTIME_OFF(name)
#define busytime_push_stream(name, stream) (BUSYTIME_OFF(name), BUSYTIME_OFF(stream))
#define busytime_pop() busytime_off_ok()
#define busytime_add_work(bytes, flops) (BUSYTIME_OFF(bytes), BUSYTIME_OFF(flops))
#define busytime_scope_add_work(scope, bytes, flops) \
  (BUSYTIME_OFF(scope), busytime_add_work(bytes, flops))
#define busytime_add_items(items) BUSYTIME_OFF(items)
#define busytime_scope_add_items(scope, items) (BUSYTIME_OFF(scope), BUSYTIME_OFF(items))
#define busytime_name_stream(stream, name) (BUSYTIME_OFF(stream), BUSYTIME_OFF(name))
#define busytime_open(name) (BUSYTIME_OFF(name), busytime_off_scope())
#define busytime_open_stream(name, stream) (BUSYTIME_OFF(stream), busytime_open(name))
#define busytime_open_all_threads(name) busytime_open(name)
#define busytime_open_all_threads_at(name, file, line) \
  (BUSYTIME_OFF(file), BUSYTIME_OFF(line), busytime_open(name))
#define busytime_close(scope) BUSYTIME_OFF(scope)
#define busytime_stop(scope) (BUSYTIME_OFF(scope), busytime_off_ticket())
#define busytime_ticket_get(ticket, result) (BUSYTIME_OFF(ticket), busytime_off_get(result))
#define busytime_ticket_get_for(ticket, timeout_ms, result) \
  (BUSYTIME_OFF(timeout_ms), busytime_ticket_get(ticket, result))
#define busytime_ticket_free(ticket) BUSYTIME_OFF(ticket)
#define busytime_series_create(capacity) (BUSYTIME_OFF(capacity), busytime_off_series())
#define busytime_series_add(series, ticket, number) \
  (BUSYTIME_OFF(series), BUSYTIME_OFF(ticket), BUSYTIME_OFF(number))
#define busytime_series_take(series, timeout_ms, result) \
  (BUSYTIME_OFF(series), BUSYTIME_OFF(timeout_ms), BUSYTIME_OFF(result), busytime_off_pending())
#define busytime_series_size(series) (BUSYTIME_OFF(series), busytime_off_count())
#define busytime_series_lost(series) busytime_series_size(series)
#define busytime_series_free(series) BUSYTIME_OFF(series)
#define busytime_print() busytime_off_ok()
#define busytime_write(path) (BUSYTIME_OFF(path), busytime_off_ok())
#define busytime_report_json(timeout_ms) (BUSYTIME_OFF(timeout_ms), busytime_off_text())
#define busytime_free(text) BUSYTIME_OFF(text)
#define busytime_interval_create() busytime_off_interval()
#define busytime_interval_next_json(interval, timeout_ms) \
  (BUSYTIME_OFF(interval), busytime_report_json(timeout_ms))
#define busytime_interval_free(interval) BUSYTIME_OFF(interval)
#define busytime_start(options) (BUSYTIME_OFF(options), busytime_off_ok())
#define busytime_reset() ((void)0)
#define busytime_pause() ((void)0)
#define busytime_resume() ((void)0)
#define busytime_error() "busytime is switched off"
#define busytime_push_at(name, stream, default_stream, file, line)       \
  (BUSYTIME_OFF(default_stream), BUSYTIME_OFF(file), BUSYTIME_OFF(line), \
   busytime_push_stream(name, stream))
#define busytime_open_at(name, stream, default_stream, file, line)       \
  (BUSYTIME_OFF(default_stream), BUSYTIME_OFF(file), BUSYTIME_OFF(line), \
   busytime_open_stream(name, stream))
#define busytime_name_stream_as(stream, default_stream, name) \
  (BUSYTIME_OFF(default_stream), busytime_name_stream(stream, name))

#endif
