#include <unistd.h>
#include <cstdio>

#include "scenario.hpp"

namespace program {
namespace {

int plain() {
  step("main");
  return 0;
}

int print_process_id() {
  std::printf("%d", getpid());
  return plain();
}

int report_to_stdout() {
  busytime::options settings;
  settings.report = "stdout";
  return busytime::start(settings) ? plain() : 1;
}

int misuse() {
  busytime::pop();
  step(nullptr);
  step(std::string(5000, 'x').c_str());
  busytime::push("left open");
  fake::kernel({4us, fake::fate::dropped});
  return 0;
}

}  // namespace
}  // namespace program

int main(int count, char** arguments) {
  program::scenarios all{{"plain", program::plain},
                         {"print_process_id", program::print_process_id},
                         {"report_to_stdout", program::report_to_stdout},
                         {"misuse", program::misuse}};
  all.merge(program::exits());
  all.merge(program::forks());
  all.merge(program::outputs());
  return count == 2 ? all.at(arguments[1])() : 2;
}
