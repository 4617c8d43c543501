#pragma once

#include <string>

namespace support {

/// Ends the current test as skipped, under Catch2 2 and 3. Unless a test fails, the program then
/// exits with 77, which CTest shows as a skip. So that this covers no other test, give this one a
/// tag and list the tag after SKIPPABLE in `busytime_add_test`.
[[noreturn]] void skip(const std::string& why);

}  // namespace support
