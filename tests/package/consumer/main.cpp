#include <busytime/busytime.hpp>

int main() {
  {
    BUSYTIME_SCOPE("outer");
    BUSYTIME_SCOPE("inner");
  }
  const busytime::report report = busytime::collect();
  std::puts(report.find("outer/inner") != nullptr ? "scopes nest" : report.reason.c_str());
  return busytime::print() ? 0 : 1;
}
