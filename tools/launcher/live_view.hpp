// --live: shows the tables of a job's processes on stderr while it runs.
#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <busytime/detail/base/unicode.hpp>
#include <busytime/detail/os/file.hpp>
#include <busytime/detail/os/thread.hpp>
#include <csignal>
#include <sstream>
#include <string_view>

#include "default_action.hpp"
#include "job.hpp"

namespace launcher {

namespace detail = busytime::detail;

/// On a terminal, the tables keep to the bottom lines, and the program's output scrolls above them.
/// Elsewhere they follow one another. It has its own thread, as stderr may block.
class live_view {
 public:
  live_view(job watched, std::chrono::milliseconds period)
      : job_{std::move(watched)}, period_{period} {
    if (std::signal(SIGTSTP, on_stop) == SIG_IGN) std::signal(SIGTSTP, SIG_IGN);
    const detail::signals_blocked inherited;
    thread_ = std::thread{[this] { run(); }};
  }
  live_view(const live_view&) = delete;
  live_view& operator=(const live_view&) = delete;
  /// Gives the terminal's lines back.
  ~live_view() {
    stopped_ = true;
    thread_.join();
    release_lines();
  }

 private:
  // Setting the region that scrolls moves the cursor.
  static constexpr std::string_view save_cursor = "\0337", restore_cursor = "\0338";
  static constexpr std::string_view full_screen = "\0337\033[r\0338";
  static constexpr std::string_view erase_below = "\033[J", erase_line = "\033[2K",
                                    next_line = "\033D";

  static inline std::atomic<bool> holds_lines{false};

  static void show(std::string_view text) { detail::write_all(STDERR_FILENO, text); }

  /// Safe in a signal handler.
  static void release_lines() {
    if (!holds_lines.exchange(false)) return;
    show(full_screen);
    show(erase_below);
  }

  /// After Ctrl-Z the shell gets the full screen.
  static void on_stop(int signal) {
    const detail::errno_guard keep;
    release_lines();
    take_default_action(signal);
    std::signal(signal, on_stop);
  }

  static bool is_in_background() {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
  }

  static std::string sequence(std::size_t number, std::string_view command) {
    return detail::concat({"\033[", std::to_string(number), command});
  }

  /// Draws `text` in the last `height` lines, after scrolling the program's output out of them.
  static std::string frame(const std::string& text, std::size_t height, const winsize& screen) {
    const std::size_t above = screen.ws_row - height;
    std::string out{full_screen};
    for (std::size_t i = 0; i < height; ++i) out.append(next_line);
    detail::put(out, {sequence(height, "A"), save_cursor, "\033[1;", std::to_string(above), "r"});
    std::istringstream lines{text};
    for (std::size_t i = 1; i <= height; ++i) {
      std::string line;
      std::getline(lines, line);
      detail::put(out, {sequence(above + i, ";1H"), erase_line, i == 1 ? "\033[7m" : "\033[m",
                        detail::start_that_fits(line, screen.ws_col - 1U), "\033[m"});
    }
    return out.append(restore_cursor);
  }

  void run() {
    for (auto due = steady_clock::now() + std::min(period_, 250ms); !stopped_;) {
      std::this_thread::sleep_for(20ms);
      if (steady_clock::now() < due) continue;
      refresh();
      due = steady_clock::now() + period_;
    }
  }

  void refresh() {
    constexpr std::size_t lines_in_a_log = 40, least_rows = 8;
    winsize screen{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &screen) != 0 || screen.ws_row < least_rows ||
        screen.ws_col == 0 || detail::environment("TERM") == "dumb") {
      return show(tables(lines_in_a_log));
    }
    if (is_in_background()) return;
    const std::size_t most = screen.ws_row * std::size_t{2} / 3;
    const std::string text = tables(most);
    if (text.empty() || stopped_) return;
    const auto lines = static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
    // It does not shrink, or old lines would stay above a short table.
    height_ = std::min(std::max(height_, lines), most);
    holds_lines = true;
    show(frame(text, height_, screen));
  }

  [[nodiscard]] std::string tables(std::size_t lines) const {
    const job::answers answers = job_.ask(
        mailbox::table, [this] { return short_sleep() && !stopped_; },
        static_cast<std::uint32_t>(lines));
    std::string text;
    for (const std::string& process : answers.processes) text += job_.read(markers::table, process);
    return text;
  }

  job job_;
  std::chrono::milliseconds period_;
  std::atomic<bool> stopped_{false};
  std::size_t height_ = 0;  ///< the lines of the terminal that are ours
  std::thread thread_;
};

}  // namespace launcher
