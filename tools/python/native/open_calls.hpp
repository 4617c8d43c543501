// The open calls of Python's scopes, and which of them the running code is in.
#pragma once

#include "python.hpp"

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "running.hpp"

namespace python {

namespace abi = busytime::abi;

/// What a context holds of a call. It is left there when the call closes, which saves a change of
/// the context, and works for the copies too.
struct call_link {
  enum class stage : std::uint8_t {
    closed,
    open,
    cut  ///< it has ended with its parent, while its generator was suspended
  };

  PyObject head;
  abi::movable call;
  abi::text name;          ///< valid until it is closed
  PyObject* holder;        ///< its `Call`, until it is closed
  call_link* parent;       ///< owned, until it and all those inside it have ended
  call_link* outer;        ///< owned: what the context held before
  generator_id generator;  ///< it counts only while this runs
  call_link* beneath;      ///< that generator's open call before it
  PyObject* home;          ///< the context that it opened in, for a block in a generator
  const char* doubt;       ///< why its figures may be wrong
  std::uint64_t unclear_passes;
  std::uint32_t open_inside;
  stage state;
  bool has_ticket, is_async, is_resumed;
};

constexpr const char* doubt_of_consumer =
    "is open across a yield, and its generator was resumed inside another call, which got the "
    "work; "
    "decorate the generator function instead";
constexpr const char* doubt_of_task =
    "is open across a yield, and a task or thread may belong to it or to its generator's consumer; "
    "decorate the generator function instead";

/// Members change under both the GIL and `mutex`, but for `doubt` and `threads`, which need
/// `mutex`.
class open_calls {
 public:
  /// What a thread's stack in the engine was last made for.
  struct last_move {
    int linux_id;
    PyObject* context;
    generator_id generator;  ///< null if none mattered
  };

  /// With `reasons`, work is about to be charged: it marks the calls that may lose or gain by that.
  call_link* innermost(const PyThreadState* state, std::vector<std::string>* reasons = nullptr) {
    call_link* found = in_context(state, reasons);
    if (!by_generator_.empty()) found = in_generators(running.generator(state), found, reasons);
    return found;
  }

  void note_move(const PyThreadState* state, call_link* to) {
    const auto known = threads.find(state);
    if (known == threads.end()) return;
    known->second.context = running.context(state);
    const bool can_yield = to != nullptr && resumable.count(to) != 0;
    known->second.generator = can_yield ? running.generator(state) : nullptr;
  }

  /// Whether that thread has switched to other code since. Nothing else of it is safe to read.
  [[nodiscard]] bool has_switched(int linux_id) const {
    for (const auto& [state, last] : threads) {
      if (last.linux_id != linux_id) continue;
      return last.context != running.context(state) ||
             (last.generator != nullptr && last.generator != running.generator(state));
    }
    return false;
  }

  /// Takes the calls that have closed out of a context's list. The caller must release `dropped`.
  static call_link* pruned(call_link* first, std::vector<reference>& dropped) {
    first = unclosed(first);
    for (call_link* each = first; each != nullptr; each = each->outer) {
      call_link* const next = unclosed(each->outer);
      if (next == each->outer) continue;
      dropped.emplace_back(&each->outer->head);
      each->outer = held(next);
    }
    return first;
  }

  void bind(call_link& link, generator_id generator) {
    link.beneath = std::exchange(by_generator_[generator], &link);
    link.generator = generator;
  }

  void unbind(const call_link& link) {
    const auto known = by_generator_.find(link.generator);
    if (known == by_generator_.end()) return;
    call_link** place = &known->second;
    while (*place != nullptr && *place != &link) place = &(*place)->beneath;
    if (*place != nullptr) *place = link.beneath;
    if (known->second == nullptr) by_generator_.erase(known);
  }

  static void mark(call_link& link, const char* doubt, std::vector<std::string>* reasons) {
    if (reasons == nullptr) return;
    link.doubt = doubt;
    reasons->push_back(in_words(link.name, doubt));
  }

  static std::string in_words(abi::text name, const char* doubt) {
    return "scope \"" + std::string{name.data, name.length} + "\" " + doubt;
  }

  static call_link* as_link(PyObject* object) { return reinterpret_cast<call_link*>(object); }

  static call_link* held(call_link* link) {
    Py_XINCREF(reinterpret_cast<PyObject*>(link));
    return link;
  }

  std::mutex mutex;  ///< never held across a call of Python or of the engine
  running_state running;
  PyTypeObject* type = nullptr;              ///< of `call_link`
  std::unordered_set<call_link*> resumable;  ///< the open calls that a yield can suspend
  std::unordered_map<const PyThreadState*, last_move> threads;  ///< that have opened a scope

 private:
  static call_link* unclosed(call_link* link) {
    while (link != nullptr && link->state == call_link::stage::closed) link = link->outer;
    return link;
  }

  static bool is_inside(const call_link* inner, const call_link* outer) {
    while (inner != nullptr && inner != outer) inner = inner->parent;
    return inner != nullptr;
  }

  [[nodiscard]] bool is_running(const PyThreadState* state, generator_id wanted) const {
    generator_id each = running.generator(state);
    while (each != nullptr && each != wanted) each = running.caller(each);
    return each != nullptr;
  }

  /// A generator shares its consumer's context, so a copy of that may have been made by either.
  call_link* in_context(const PyThreadState* state, std::vector<std::string>* reasons) const {
    call_link* guess = nullptr;
    for (PyObject* context = running.context(state); context != nullptr;) {
      const running_state::contents inside = running.read(context, type);
      for (call_link* each = unclosed(as_link(inside.value)); each != nullptr;
           each = unclosed(each->outer)) {
        const bool is_open = each->state == call_link::stage::open;
        if (each->home == nullptr) {
          if (is_open) return guess != nullptr ? guess : each;
        } else if (each->home != context && !is_running(state, each->generator)) {
          mark(*each, doubt_of_task, reasons);
          if (guess == nullptr && is_open && each->is_async) guess = each;
        }
      }
      context = inside.outer;
    }
    return guess;
  }

  // NOLINTNEXTLINE(misc-no-recursion): Python's own stack is as deep, and has larger frames
  call_link* in_generators(generator_id generator, call_link* found,
                           std::vector<std::string>* reasons) const {
    if (generator == nullptr) return found;
    found = in_generators(running.caller(generator), found, reasons);
    const auto known = by_generator_.find(generator);
    if (known == by_generator_.end()) return found;
    call_link* const last = known->second;
    if (is_inside(found, last)) return found;
    // Those that opened inside the present consumer count; any before them had another.
    call_link* first = last;
    while (first != nullptr && (first->state != call_link::stage::open || first->parent != found)) {
      first = first->beneath;
    }
    for (call_link* left = first != nullptr ? first->beneath : last; left != nullptr;
         left = left->beneath) {
      if (!is_inside(found, left)) mark(*left, doubt_of_consumer, reasons);
    }
    return first != nullptr && last->state == call_link::stage::open ? last : found;
  }

  std::unordered_map<generator_id, call_link*> by_generator_;  ///< the innermost of each
};

}  // namespace python
