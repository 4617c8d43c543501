// Includes only scope.hpp, and prints what the target has told it about the toolkit.
#include <busytime/scope.hpp>
#include <cstdio>

int main() {
  BUSYTIME_SCOPE("only_scopes");
#if __has_include(<cuda_occupancy.h>)
  std::puts("toolkit headers");
#endif
#ifdef BUSYTIME_CUPTI_DIR
  std::puts("CUPTI in " BUSYTIME_CUPTI_DIR);
#endif
}
