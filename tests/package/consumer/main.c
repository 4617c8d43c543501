#include <busytime/busytime.h>
#include <stdio.h>

int main(void) {
#ifdef BUSYTIME_CUPTI_DIR
  puts("CUPTI in " BUSYTIME_CUPTI_DIR);
#endif
  busytime_push("from_c");
  busytime_pop();
  return busytime_print();
}
