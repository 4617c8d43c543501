// Uses every public name, so that each toolchain instantiates and checks all of them.
#include <busytime/busytime.hpp>
#include <busytime/replay.hpp>

void open_scopes(CUstream_st* on, const std::string& label) {
  BUSYTIME_FUNCTION();
  BUSYTIME_SCOPE("literal");
  BUSYTIME_SCOPE(label, on);
  BUSYTIME_SCOPE(std::string_view{label}, nullptr);
  BUSYTIME_SCOPE(label + "!");
  busytime::name_stream(on, label);
  busytime::push("pushed");
  busytime::push(label, on);
  busytime::pop();
  busytime::pop();
  const busytime::token token = busytime::current();
  const busytime::adopt adopted{token};
}

double read_a_call(CUstream_st* on) {
  busytime::scope call{"call", on};
  call.add_work({sizeof(float), 2.5});
  busytime::add_work({0, 1});
  const busytime::ticket ticket = call.stop();
  if (const auto early = ticket.try_get()) return early->host.count();
  if (const auto soon = ticket.get_for(std::chrono::milliseconds{1})) return soon->host.count();
  const busytime::measurement measured = ticket.get();
  return measured.busy.value_or(measured.host).count();
}

bool read_reports() {
  busytime::options settings;
  settings.mode = busytime::mode::events;
  if (!busytime::start(settings)) return false;
  busytime::pause();
  busytime::resume();
  busytime::reset();
  const busytime::report now = busytime::snapshot();
  const busytime::report all = busytime::collect(std::chrono::seconds{1});
  const busytime::replayed recorded = busytime::replay("recording");
  const busytime::text_options text = settings.text;
  if (!busytime::print(all, text) || !busytime::write(all, "report.txt", text)) return false;
  if (busytime::to_text(all, text) != busytime::to_text(all)) return false;
  return now.find("call") != nullptr && busytime::evictions().has_value() &&
         busytime::print().ok() && busytime::print(all, stdout).ok() &&
         busytime::write(recorded.result, "report.json").ok();
}
