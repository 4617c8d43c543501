// An engine starts once in a process, so each test runs in a child process of its own.
#pragma once

#include <busytime/busytime.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "fake/gpu.hpp"
#include "support/catch.hpp"
#include "support/child.hpp"
#include "support/reports.hpp"
#include "support/warnings.hpp"

namespace rig {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using support::read_json;
using support::row;
using support::scratch;
using support::warnings_with;
using environment = std::vector<std::string>;
using words = std::vector<std::string>;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

environment no_driver(environment more = {});
environment fake_gpu(environment more = {});

bool is_child();

/// Runs the current test again in a child process, which must pass and write nothing to stderr.
support::child_result rerun(environment settings);

/// A test begins with `if (ran_in_child(...)) return;`, and the rest of it runs in the child.
bool ran_in_child(const environment& settings);

/// The same with a child for each value of an environment variable.
bool ran_for_each(const environment& settings, const std::string& variable, const words& values);

/// The same with `variable` set to 1, 2, 3 and so on, for as long as the child calls `struck`.
bool ran_in_turn(const environment& settings, const std::string& variable);
void struck();

std::string variable(const char* name);

/// Runs a scenario of program/, which must end by itself with `status`.
support::child_result run_program(const std::string& scenario, const environment& settings,
                                  int status = 0);

/// Fails the test if there is no such row.
busytime::scope_row row(const busytime::report& from, const std::string& path);

/// The rows' paths, joined by '/'.
words paths(const busytime::report& from);
bool is_loaded(const std::string& library);

/// Whole nanoseconds; -1 for a figure that is absent.
std::int64_t ns(std::optional<busytime::duration> time);

}  // namespace rig
