#include "listener.hpp"

#include <sys/file.h>
#include <sys/mman.h>

#include <atomic>
#include <busytime/busytime.hpp>
#include <busytime/detail/options/environment.hpp>
#include <busytime/detail/os/new_file.hpp>
#include <busytime/detail/os/thread.hpp>
#include <exception>
#include <new>
#include <string>

#include "../mailbox.hpp"
#include "../markers.hpp"
#include "ending_signals.hpp"
#include "live_table.hpp"

namespace injection {
namespace {

namespace detail = busytime::detail;
using busytime::abi::table;

/// Holds all that it needs of the environment, which the program may change at any time.
class listener {
 public:
  /// The mapping keeps the file locked once it is closed, until the process ends or calls exec.
  bool open_mailbox() {
    const std::string path = path_of(markers::mailbox), draft = path_of("new");
    const int file = open(draft.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) return false;
    // Written, not just sized: on a full disk, a store into a hole raises SIGBUS.
    const bool ready = detail::write_all(file, std::string(sizeof(mailbox), '\0')) == 0 &&
                       flock(file, LOCK_EX | LOCK_NB) == 0;
    void* page = ready ? mmap(nullptr, sizeof(mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    if (page == MAP_FAILED) return false;
    madvise(page, sizeof(mailbox), MADV_DONTFORK);
    box = new (page) mailbox{};
    return sem_init(&box->bell, 1, 0) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  }

  [[noreturn]] void run() const {
    for (;;) {
      if (sem_wait(&box->bell) != 0) continue;
      const std::uint32_t ticket = box->asked, wanted = box->wanted.exchange(0);
      try {
        answer(wanted);
      } catch (const std::exception&) {
        box->files_failed = true;
      }
      if ((wanted & mailbox::last) != 0) end_if_signalled();
      box->answered = ticket;
    }
  }

  [[nodiscard]] std::string path_of(const char* marker) const {
    return folder_ + markers::of_this_process(marker);
  }

  const pid_t process = getpid();
  mailbox* box = nullptr;

 private:
  void answer(std::uint32_t wanted) const {
    if ((wanted & mailbox::last) != 0 && engine_ != nullptr) {
      engine_->write_reports(true);
      return mark_reported();
    }
    if ((wanted & mailbox::files) != 0) {
      box->files_failed = engine_ == nullptr || !engine_->write_reports(false);
    }
    if ((wanted & ~std::uint32_t{mailbox::files}) == 0) return;
    const busytime::report result = busytime::snapshot();
    if (is_child_ && result.scopes.empty()) return;
    const std::string text = (wanted & (mailbox::text | mailbox::signal_text)) != 0
                                 ? busytime::to_text(result, options_)
                                 : "";
    if ((wanted & mailbox::text) != 0) detail::save(path_of(markers::text), text);
    if ((wanted & mailbox::signal_text) != 0) detail::save(path_of(markers::signal_text), text);
    if ((wanted & mailbox::table) != 0) {
      detail::save(path_of(markers::table), live_table(result, options_, box->table_lines));
    }
  }

  const std::string folder_ = markers::path_of("");
  const table* const engine_ = detail::running_engine();
  const bool is_child_ = is_child(detail::injected_options());
  const busytime::text_options options_ = detail::text_options_of_environment();
};

/// Never destroyed. In a forked child it is the parent's.
std::atomic<listener*> instance{nullptr};

const listener* own_listener() {
  const listener* found = instance;
  return found != nullptr && found->process == getpid() ? found : nullptr;
}

}  // namespace

bool listen() {
  if (own_listener() != nullptr) return true;
  if (markers::path_of("").empty()) return false;
  auto* made = new listener;
  instance = made;
  const auto run = [](void* self) -> void* { static_cast<listener*>(self)->run(); };
  if (made->open_mailbox() && detail::start_thread(run, made)) return true;
  if (made->box != nullptr) munmap(std::exchange(made->box, nullptr), sizeof(mailbox));
  return false;
}

void ask_for_last_report() {
  mailbox& box = *own_listener()->box;
  box.ending = true;
  box.ask(mailbox::last);
}

void wait_for_last_report() {
  const listener* own = own_listener();
  if (own == nullptr || own->box == nullptr) return;
  own->box->ending = true;
  const std::uint32_t ticket = own->box->ask(mailbox::last);
  const detail::nanoseconds deadline = detail::now() + 5 * detail::second;
  while (!own->box->has_answered(ticket) && detail::now() < deadline) {
    detail::sleep_for(detail::millisecond);
  }
}

void mark_reported() {
  if (const listener* own = own_listener()) unlink(own->path_of(markers::report_pending).c_str());
}

}  // namespace injection
