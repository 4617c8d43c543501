/* Usage: c_program <scenario> [path]
 *
 * A scenario checks what it can see itself. Then the report goes to stdout as JSON. */
#include <busytime/busytime.h>
#include <string.h>

#include "fake_gpu.h"
#include "require.h"

static const char* path;

static int is_us(double milliseconds, double expected) {
  return milliseconds * 1000 > expected - 1e-6 && milliseconds * 1000 < expected + 1e-6;
}

static int error_has(const char* text) { return strstr(busytime_error(), text) != NULL; }

static void step(const char* name, int microseconds) {
  busytime_push(name);
  fake_kernel(microseconds);
  REQUIRE(busytime_pop() == BUSYTIME_OK);
}

static void scopes(void) {
  struct CUstream_st* stream = NULL;
  busytime_scope* outer = busytime_open("outer");
  stream = fake_stream();
  busytime_name_stream(stream, "side");
  step("inner", 4);
  step("inner", 6);
  busytime_push_stream("timed", stream);
  fake_kernel_on(stream, 20);
  busytime_pop();
  busytime_close(outer);
}

static void take_from_series(void) {
  busytime_measurement m = {.size = sizeof m};
  busytime_series* steps = busytime_series_create(2);
  fake_hold_buffers(1);
  for (int i = 1; i <= 3; ++i) {
    busytime_scope* call = busytime_open("in series");
    fake_kernel(i);
    busytime_scope_add_items(call, 1);
    busytime_series_add(steps, busytime_stop(call), 10L * i);
  }
  REQUIRE(busytime_series_take(steps, 0, &m) == BUSYTIME_PENDING);
  REQUIRE(busytime_series_size(steps) == 2 && busytime_series_lost(steps) == 1);
  fake_hold_buffers(0);
  REQUIRE(busytime_series_take(steps, 0, NULL) == BUSYTIME_FAILED);
  REQUIRE(busytime_series_take(steps, -1, &m) == BUSYTIME_OK);
  REQUIRE(m.number == 20 && is_us(m.busy_ms, 2) && m.latency_ms >= m.busy_ms);
  REQUIRE(busytime_series_take(steps, -1, &m) == BUSYTIME_OK && m.number == 30);
  busytime_series_add(steps, NULL, 40);
  REQUIRE(busytime_series_take(steps, 0, &m) == BUSYTIME_OK && m.number == 40 && !m.complete);
  REQUIRE(busytime_series_take(steps, -1, &m) == BUSYTIME_PENDING);
  busytime_series_free(steps);
  busytime_series_add(NULL, NULL, 0);
  REQUIRE(busytime_series_take(NULL, 0, &m) == BUSYTIME_PENDING && busytime_series_lost(NULL) == 0);
  busytime_series_free(NULL);
}

static void tickets(void) {
  busytime_measurement m = {.size = sizeof m};
  busytime_scope* call = NULL;
  busytime_ticket* ticket = NULL;
  step("first", 1);

  call = busytime_open_stream("call", NULL);
  fake_hold_buffers(1);
  fake_kernel(30);
  step("inner", 10);
  ticket = busytime_stop(call);
  REQUIRE(busytime_ticket_get_for(ticket, 0, &m) == BUSYTIME_PENDING);
  REQUIRE(m.operations == 0);
  fake_hold_buffers(0);
  REQUIRE(busytime_ticket_get(ticket, &m) == BUSYTIME_OK);
  REQUIRE(m.complete == 1 && m.reason[0] == '\0' && m.operations == 2);
  REQUIRE(is_us(m.busy_ms, 40) && is_us(m.self_busy_ms, 30) && is_us(m.sum_ms, 40));
  REQUIRE(m.gaps_ms > 0 && is_us(m.span_ms - m.gaps_ms, 40) && m.shared_ms == 0);
  REQUIRE(m.delay_ms >= 0 && m.loading_ms == 0);
  REQUIRE(m.elapsed_ms >= m.busy_ms && m.host_ms >= m.busy_ms);
  m.busy_ms = 0;
  REQUIRE(busytime_ticket_get_for(ticket, 0, &m) == BUSYTIME_OK && is_us(m.busy_ms, 40));
  busytime_ticket_free(ticket);

  ticket = busytime_stop(busytime_open("no stream"));
  REQUIRE(busytime_ticket_get(ticket, &m) == BUSYTIME_OK && m.elapsed_ms < 0);
  busytime_ticket_free(ticket);
}

static void switches(void) {
  step("warm-up", 1);
  busytime_reset();
  step("step", 2);
  busytime_pause();
  step("step", 40);
  busytime_resume();
  step("step", 3);
}

static void window(void) {
  busytime_options chosen = {.size = sizeof chosen, .window = "range:all"};
  busytime_scope* all = NULL;
  REQUIRE(busytime_start(&chosen) == BUSYTIME_OK);
  step("warm-up", 1);
  all = busytime_open_all_threads("all");
  fake_kernel_on_another_thread(6);
  busytime_close(all);
}

static void options(void) {
  busytime_options chosen = {.size = sizeof chosen, .mode = BUSYTIME_MODE_EVENTS};
  busytime_measurement m = {.size = sizeof m};
  busytime_ticket* ticket = NULL;
  chosen.report = path;
  REQUIRE(busytime_start(&chosen) == BUSYTIME_OK);
  ticket = busytime_stop(busytime_open("call"));
  REQUIRE(busytime_ticket_get(ticket, &m) == BUSYTIME_OK && m.busy_ms < 0 && m.reason[0] != '\0');
  busytime_ticket_free(ticket);
  REQUIRE(busytime_start(NULL) == BUSYTIME_FAILED && error_has("started already"));
}

/* As a binding would that declares the structs itself. */
static void larger_structs(void) {
  struct {
    busytime_options known;
    double later;
  } chosen = {{.size = sizeof chosen, .api = 1}, 7};
  struct {
    busytime_measurement known;
    double later;
  } m = {{.size = sizeof m}, 7};
  busytime_scope* call = NULL;
  busytime_ticket* ticket = NULL;
  REQUIRE(busytime_start(&chosen.known) == BUSYTIME_OK);
  call = busytime_open("call");
  fake_kernel(5);
  ticket = busytime_stop(call);
  REQUIRE(busytime_ticket_get(ticket, &m.known) == BUSYTIME_OK && is_us(m.known.busy_ms, 5));
  REQUIRE(m.known.size == sizeof m.known && m.later == 7);
  busytime_ticket_free(ticket);
}

static void misuse(void) {
  busytime_options chosen = {0};
  busytime_measurement m = {0};
  REQUIRE(busytime_error()[0] == '\0');
  REQUIRE(busytime_start(&chosen) == BUSYTIME_FAILED && error_has("busytime_options::size"));
  chosen.size = sizeof chosen;
  chosen.mode = 256;
  REQUIRE(busytime_start(&chosen) == BUSYTIME_FAILED && error_has("busytime_options::mode"));
  REQUIRE(busytime_pop() == BUSYTIME_FAILED && error_has("no push"));
  REQUIRE(busytime_write(NULL) == BUSYTIME_FAILED && error_has("null"));
  REQUIRE(busytime_write("report.unknown") == BUSYTIME_FAILED && error_has("report.unknown"));
  REQUIRE(busytime_ticket_get(NULL, NULL) == BUSYTIME_FAILED && error_has("null"));
  REQUIRE(busytime_ticket_get(NULL, &m) == BUSYTIME_FAILED && error_has("measurement::size"));
  m.size = sizeof m;
  REQUIRE(busytime_ticket_get(NULL, &m) == BUSYTIME_OK && m.complete == 0 && m.busy_ms < 0);
  REQUIRE(busytime_stop(NULL) == NULL);
  take_from_series();
  busytime_close(NULL);
  busytime_ticket_free(NULL);
  busytime_free(NULL);
  busytime_name_stream(NULL, NULL);
  step(NULL, 1);
}

static void work(void) {
  busytime_scope* outer = busytime_open("outer");
  busytime_push("inner");
  fake_kernel(4);
  busytime_add_work(2000, 0);
  busytime_scope_add_work(outer, 0, 8000);
  busytime_add_work(-1, 1e30);
  busytime_pop();
  busytime_close(outer);
  busytime_add_work(1, 1);
  busytime_scope_add_work(NULL, 1, 1);
}

static void writers(void) {
  step("step", 4);
  REQUIRE(busytime_print() == BUSYTIME_OK);
  REQUIRE(busytime_write(path) == BUSYTIME_OK);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"scopes", scopes},   {"tickets", tickets}, {"switches", switches},
                   {"options", options}, {"misuse", misuse},   {"larger_structs", larger_structs},
                   {"writers", writers}, {"window", window},   {"work", work}};
  REQUIRE(argc > 1);
  path = argv[2];
  for (size_t i = 0; i < sizeof scenarios / sizeof scenarios[0]; ++i) {
    char* json = NULL;
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    scenarios[i].run();
    json = busytime_report_json(-1);
    REQUIRE(json != NULL);
    puts(json);
    busytime_free(json);
    return 0;
  }
  return 2;
}
