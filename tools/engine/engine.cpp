// The source of busytime::compiled: the header-only library, compiled once. The program's own files
// define BUSYTIME_COMPILED, and then see only the declarations in detail/abi/compiled.hpp.

// A project that has enabled only CUDA compiles this file with nvcc. It has no device code.
#ifndef __CUDA_ARCH__

#undef BUSYTIME_COMPILED

#include <busytime/busytime.hpp>
#include <busytime/detail/abi/compiled.hpp>
#include <busytime/detail/api/c_functions.hpp>
#include <busytime/replay.hpp>
#include <utility>

BUSYTIME_BEGIN_DETAIL

status compiled::query_start(const abi::table& engine, options settings) {
  return detail::query_start(engine, std::move(settings));
}

bool compiled::query_ticket(const abi::table& engine, abi::handle call, double timeout_ms,
                            measurement& result) {
  return detail::query_ticket(engine, call, timeout_ms, result);
}

report compiled::query_report(const abi::table& engine, double timeout_ms) {
  return detail::query_report(engine, timeout_ms);
}

report compiled::query_interval(const abi::table& engine, abi::id interval, double timeout_ms) {
  return detail::query_interval(engine, interval, timeout_ms);
}

report compiled::collect(std::optional<duration> timeout) { return busytime::collect(timeout); }

report compiled::snapshot() { return busytime::snapshot(); }

status compiled::collected::print() { return busytime::print(); }

status compiled::print(const report& result, std::FILE* to) { return busytime::print(result, to); }

status compiled::write(const report& result, const std::string& path) {
  return busytime::write(result, path);
}

status compiled::print(const report& result, const text_options& options, std::FILE* to) {
  return busytime::print(result, options, to);
}

status compiled::write(const report& result, const std::string& path, const text_options& options) {
  return busytime::write(result, path, options);
}

std::string compiled::to_text(const report& result, const text_options& options) {
  return busytime::to_text(result, options);
}

std::string compiled::to_json(const report& result) { return busytime::to_json(result); }

std::string compiled::to_text(const report& result) { return busytime::to_text(result); }

replayed compiled::replay(const std::string& path) { return busytime::replay(path); }

BUSYTIME_END_DETAIL

#endif
