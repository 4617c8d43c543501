/* Calls every function under BUSYTIME_DISABLE, in a program that has no definition of any. */
#define BUSYTIME_DISABLE
#include <busytime/busytime.h>

#include "require.h"

static const char* costly_name(void) { abort(); }

int main(void) {
  const busytime_options chosen = {.size = sizeof chosen};
  struct CUstream_st* stream = NULL;
  busytime_measurement m = {.size = sizeof m};
  busytime_ticket* ticket = busytime_stop(busytime_open_stream(costly_name(), stream));
  busytime_series* steps = busytime_series_create(0);
  char* json = busytime_report_json(0);

  busytime_start(&chosen);
  busytime_name_stream(stream, costly_name());
  busytime_name_stream_as(stream, 1, costly_name());
  busytime_push(costly_name());
  busytime_push_stream(costly_name(), stream);
  busytime_push_at(costly_name(), stream, 0, __FILE__, __LINE__);
  busytime_pop();
  busytime_close(busytime_open(costly_name()));
  busytime_close(busytime_open_at(costly_name(), stream, 0, __FILE__, __LINE__));
  busytime_close(busytime_open_all_threads(costly_name()));
  busytime_close(busytime_open_all_threads_at(costly_name(), __FILE__, __LINE__));
  busytime_add_work(1, 2);
  busytime_scope_add_work(busytime_open(costly_name()), 1, 2);
  busytime_add_items(1);
  busytime_scope_add_items(busytime_open(costly_name()), 1);
  busytime_series_add(steps, ticket, 1);
  REQUIRE(busytime_series_take(steps, 0, &m) == BUSYTIME_PENDING);
  REQUIRE(busytime_series_size(steps) == 0 && busytime_series_lost(steps) == 0);
  busytime_series_free(steps);
  busytime_pause();
  busytime_resume();
  busytime_reset();
  REQUIRE(busytime_ticket_get_for(ticket, 0, &m) == BUSYTIME_OK);
  REQUIRE(m.complete == 0 && m.busy_ms < 0 && m.elapsed_ms < 0);
  REQUIRE(busytime_print() == BUSYTIME_OK && busytime_write(costly_name()) == BUSYTIME_OK);
  REQUIRE(json == NULL && busytime_error()[0] != '\0');
  busytime_ticket_free(ticket);
  busytime_free(json);
  puts(m.reason);
  return 0;
}
