// corpus REPEATS PROGRAM...    A program is NAME, NAME.remedied or NAME.whole.
//
// Says "ready", waits for a line on stdin, prints "time PROGRAM MILLISECONDS..." for each program,
// says "done", and ends when stdin does. So processes can start together and take turns.
// A comment "Planted" precedes the line that a program's finding should name.
#include <iostream>

#include "program.hpp"

namespace {

std::string variant_of(const std::string& program) {
  const std::size_t dot = program.find('.');
  return dot == std::string::npos ? "" : program.substr(dot + 1);
}

void run_program(const std::string& program, int repeats) {
  corpus::program_table all;
  for (const auto group : {corpus::launch_programs, corpus::memory_programs,
                           corpus::device_programs, corpus::healthy_programs}) {
    all.merge(group());
  }
  const auto found = all.find(program.substr(0, program.find('.')));
  if (found == all.end()) throw std::runtime_error{"there is no such program"};
  corpus::run run;
  run.remedied = variant_of(program) == "remedied";
  run.repeats = repeats;
  found->second(run);
  std::cout << "time " << program;
  for (const double time : run.milliseconds) std::cout << ' ' << time;
  std::cout << std::endl;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) {
    std::cerr << "usage: corpus REPEATS PROGRAM...\n";
    return 2;
  }
  const std::vector<std::string> programs{arguments + 2, arguments + count};
  // A run that is measured whole must not wait for its turn with CUDA initialised.
  const bool whole = variant_of(programs[0]) == "whole";
  if (!whole) cudaFree(nullptr);
  std::string line;
  std::cout << "ready" << std::endl;
  std::getline(std::cin, line);
  int status = 0;
  for (const std::string& program : programs) {
    try {
      run_program(program, std::stoi(arguments[1]));
    } catch (const std::exception& error) {
      std::cerr << program << ": " << error.what() << '\n';
      cudaGetLastError();
      status = 1;
    }
  }
  if (whole) return status;
  std::cout << "done" << std::endl;
  std::getline(std::cin, line);
  return status;
}
