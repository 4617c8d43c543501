// The functions that tools/engine.cpp defines. Under BUSYTIME_COMPILED they stand in for the inline
// functions of the same names, which are slow to compile. They have a namespace of their own so
// that both kinds of file can be linked into one program.
#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include "../../options.hpp"
#include "../../report/report.hpp"
#include "../../status.hpp"
#include "table.hpp"

BUSYTIME_BEGIN

struct replayed;

BUSYTIME_END

BUSYTIME_BEGIN_DETAIL

namespace compiled {

// From detail/api/queries.hpp.
status query_start(const abi::table& engine, options settings);
bool query_ticket(const abi::table& engine, abi::handle call, double timeout_ms,
                  measurement& result);
report query_report(const abi::table& engine, double timeout_ms);
report query_interval(const abi::table& engine, abi::id interval, double timeout_ms);

// From results.hpp and busytime.hpp.
[[nodiscard]] report collect(std::optional<duration> timeout = {});
[[nodiscard]] report snapshot();

// Apart from the other `print`, so that a using-declaration can name one without the other.
namespace collected {
status print();
}

// From report/write.hpp.
status print(const report& result, std::FILE* to = stderr);
status print(const report& result, const text_options& options, std::FILE* to = stderr);
status write(const report& result, const std::string& path);
status write(const report& result, const std::string& path, const text_options& options);
[[nodiscard]] std::string to_json(const report& result);
[[nodiscard]] std::string to_text(const report& result);
[[nodiscard]] std::string to_text(const report& result, const text_options& options);

// From replay.hpp.
[[nodiscard]] replayed replay(const std::string& path);

}  // namespace compiled

BUSYTIME_END_DETAIL
