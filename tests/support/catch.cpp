#if BUSYTIME_CATCH_VERSION >= 3
#include <catch2/catch_session.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#include <catch2/internal/catch_test_failure_exception.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstdio>

#include "runner.hpp"
#include "skip.hpp"

namespace {

bool skipped = false;

}  // namespace

void support::skip(const std::string& why) {
  skipped = true;
  std::fprintf(stderr, "SKIPPED: %s: %s\n", Catch::getResultCapture().getCurrentTestName().c_str(),
               why.c_str());
  // Catch2 ends the test for this exception, and counts no failure of its own for it.
  throw Catch::TestFailureException{};
}

int support::run_tests(int argc, char** argv) {
  // Catch2 2 returns the number of failures, and 77 of them would read as a skip.
  if (Catch::Session{}.run(argc, argv) != 0) return 1;
  return skipped ? 77 : 0;
}
