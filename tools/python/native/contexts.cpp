// Keeps the engine's stack of each thread in step with the context that Python runs on it.
#include "contexts.hpp"

#include <pthread.h>

#include <atomic>
#include <new>

namespace python {
namespace {

using guard = std::lock_guard<std::mutex>;
using stage = call_link::stage;
using reason_list = std::vector<std::string>;

constexpr const char* doubt_of_backward =
    "was open during a backward pass whose caller is unknown: its thread had changed tasks, and "
    "had launched nothing since";

// Never destroyed, as launches may go on during the exit.
open_calls* calls = nullptr;
const abi::table* followed = nullptr;
PyObject *set_variable = nullptr, *gevent_key = nullptr, *on_gevent = nullptr;
bool has_stopped = false;  ///< Python is about to free the states of its daemon threads
std::atomic<std::uint64_t> unclear_passes{0};

struct stand_in {
  const call_link* link;
  abi::position inner;
  std::uint64_t generation;
};
thread_local stand_in own_stand_in{};
std::atomic<std::uint64_t> generation{1};

abi::position position_of(const call_link* link) {
  const stand_in& own = own_stand_in;
  return own.link == link && own.generation == generation ? own.inner : own_position(link);
}

void report(const reason_list& reasons) {
  for (const std::string& why : reasons) followed->report_loss({why.data(), why.size()});
}

void move_thread(bool charges_work) {
  reason_list reasons;
  abi::position wanted{};
  {
    const guard held{calls->mutex};
    const PyThreadState* const state = has_stopped ? nullptr : PyGILState_GetThisThreadState();
    if (state == nullptr) return;
    call_link* const link = calls->innermost(state, charges_work ? &reasons : nullptr);
    calls->note_move(state, link);
    wanted = position_of(link);
  }
  followed->move_to(wanted);
  report(reasons);
}

/// The engine's `context_hook`. The GIL may or may not be held.
bool follow(int caller) {
  if (caller == 0) {
    move_thread(true);
    return true;
  }
  if (const guard held{calls->mutex}; has_stopped || !calls->has_switched(caller)) return true;
  ++unclear_passes;
  report({std::string{"a scope "} + doubt_of_backward});
  return false;
}

/// Until Python clears the thread's state, and with it the capsule.
void watch_thread(PyThreadState* state) {
  const reference capsule{PyCapsule_New(state, nullptr, [](PyObject* self) {
    const guard held{calls->mutex};
    calls->threads.erase(static_cast<PyThreadState*>(PyCapsule_GetPointer(self, nullptr)));
  })};
  PyObject* const locals = capsule ? PyThreadState_GetDict() : nullptr;
  if (locals == nullptr || PyDict_SetItemString(locals, "busytime", capsule.get()) != 0) {
    return PyErr_Clear();
  }
  const guard held{calls->mutex};
  calls->threads[state] = {static_cast<int>(syscall(SYS_gettid)), nullptr, nullptr};
}

void look_for_gevent() {
  PyObject* const module = PyDict_GetItem(PyImport_GetModuleDict(), gevent_key);
  if (module == nullptr) return;
  reference callback{std::exchange(on_gevent, nullptr)};
  if (reference{PyObject_CallFunctionObjArgs(callback.get(), module, nullptr)}) return;
  PyErr_Clear();  // it is still being imported
  on_gevent = callback.release();
}

/// Before Python 3.12, a finaliser that sets a variable while another is being set crashes.
bool put_into_context(call_link& link) {
  const bool collects = PyGC_Disable() != 0;
  const reference token{PyObject_CallFunctionObjArgs(set_variable, &link.head, nullptr)};
  if (collects) PyGC_Enable();
  return token != nullptr;
}

/// Lets go of the parents that have nothing open inside them any more.
void leave_parents(call_link& link) {
  reference kept;
  for (call_link* each = &link;
       each->state != stage::open && each->open_inside == 0 && each->parent != nullptr;) {
    {
      const guard held{calls->mutex};
      each = std::exchange(each->parent, nullptr);
    }
    --each->open_inside;
    kept.reset(&each->head);
  }
}

/// A suspended generator would keep the call around it from having a result, so it ends there too.
// NOLINTNEXTLINE(misc-no-recursion): bounded by the engine's limit on depth
bool end_call(call_link& link, stage next) {
  const reference kept{Py_NewRef(&link.head)};
  std::vector<call_link*> suspended;
  if (link.open_inside != 0) {
    for (call_link* each : calls->resumable) {
      if (each->parent == &link && !each->is_resumed) suspended.push_back(each);
    }
  }
  for (call_link* each : suspended) end_call(*each, stage::cut);
  const bool is_unclear = link.unclear_passes != unclear_passes;
  {
    const guard held{calls->mutex};
    link.state = next;
    if (!calls->resumable.empty()) calls->resumable.erase(&link);
    if (is_unclear) link.doubt = doubt_of_backward;
  }
  link.has_ticket = is_held(*link.holder);
  const bool is_back = followed->close_movable(link.call, link.has_ticket);
  leave_parents(link);
  return is_back && suspended.empty();
}

void free_link(PyObject* self) {
  const call_link& link = *open_calls::as_link(self);
  Py_XDECREF(reinterpret_cast<PyObject*>(link.parent));
  Py_XDECREF(reinterpret_cast<PyObject*>(link.outer));
  free_object(self);
}

/// (context, outer, inner, generator's size, types of the tree, the variable's `set`, on_gevent)
PyObject* learn(PyObject* /*module*/, PyObject* arguments) {
  PyObject *context = nullptr, *outer = nullptr, *inner = nullptr, *tree = nullptr;
  PyObject *set = nullptr, *callback = nullptr;
  Py_ssize_t size = 0;
  if (PyArg_ParseTuple(arguments, "OOOnO!OO", &context, &outer, &inner, &size, &PyList_Type, &tree,
                       &set, &callback) == 0) {
    return nullptr;
  }
  if (set_variable != nullptr || !calls->running.learn(context, outer, inner, size, tree)) {
    return none();
  }
  const reference trial{PyType_GenericAlloc(calls->type, 0)};
  if (!trial || !reference{PyObject_CallFunctionObjArgs(set, trial.get(), nullptr)}) return nullptr;
  if (calls->running.read(context, calls->type).value == trial.get()) {
    set_variable = Py_NewRef(set);
    on_gevent = Py_NewRef(callback);
  }
  return none();
}

PyObject* stop_following(PyObject* /*module*/, PyObject* /*nothing*/) {
  const guard held{calls->mutex};
  has_stopped = true;
  return none();
}

PyType_Slot link_slots[] = {{Py_tp_dealloc, slot(free_link)}, {}};
PyType_Spec link_spec{"busytime._native.Link", sizeof(call_link), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, link_slots};

PyMethodDef functions[] = {{"learn", learn, METH_VARARGS, nullptr},
                           {"stop_following", stop_following, METH_NOARGS, nullptr},
                           {}};

}  // namespace

bool can_follow(const abi::table& engine) {
  if (followed == nullptr && set_variable != nullptr) {
    followed = &engine;
    engine.follow_contexts(follow);
  }
  // In a subinterpreter, a launch may find the state of another.
  return followed == &engine && PyGILState_GetThisThreadState() == PyThreadState_Get();
}

bool is_in_generator() {
  return calls->running.caller(calls->running.generator(PyThreadState_Get())) != nullptr;
}

call_link* open_link(const scope_settings& scope, call_place place, PyObject* holder) {
  PyThreadState* const state = PyThreadState_Get();
  if (on_gevent != nullptr) look_for_gevent();
  if (calls->threads.count(state) == 0) watch_thread(state);
  PyObject* const context = calls->running.context(state);
  const auto inside =
      context != nullptr ? calls->running.read(context, calls->type) : running_state::contents{};
  call_link* const before = open_calls::as_link(inside.value);
  // Setting the variable would cost as much as all the rest.
  const bool is_reused = before != nullptr && before->state == stage::closed && !inside.is_shared &&
                         place.what != call_place::kind::steps;
  reference made{is_reused ? Py_NewRef(inside.value) : PyType_GenericAlloc(calls->type, 0)};
  if (!made) return nullptr;
  call_link& link = *open_calls::as_link(made.get());
  const reference former_outer{reinterpret_cast<PyObject*>(link.outer)};
  std::vector<reference> dropped;
  reason_list reasons;
  {
    const guard held{calls->mutex};
    call_link fresh{};
    fresh.outer = open_calls::held(open_calls::pruned(before, dropped));
    fresh.parent = open_calls::held(calls->innermost(state, &reasons));
    fresh.head = link.head;
    link = fresh;
  }
  report(reasons);
  if (link.parent != nullptr) ++link.parent->open_inside;
  if (place.what == call_place::kind::steps || is_reused || put_into_context(link)) {
    link.call = followed->open_movable(position_of(link.parent), scope.name, scope.stream,
                                       scope.origin.file, scope.origin.line, scope.domain,
                                       scope.all_threads);
  }
  if (link.call.scope.call == 0) {  // past a limit, its work is its parent's
    leave_parents(link);
    return PyErr_Occurred() == nullptr ? open_calls::as_link(made.release()) : nullptr;
  }
  const guard held{calls->mutex};
  if (place.what != call_place::kind::block) calls->resumable.insert(&link);
  if (place.what == call_place::kind::block_in_generator) {
    calls->bind(link, calls->running.generator(state, place.generators_up));
    link.home = calls->running.context(state);
  }
  link.name = scope.name;
  link.holder = holder;
  link.is_async = place.is_async;
  link.unclear_passes = unclear_passes;
  link.state = stage::open;
  calls->note_move(state, &link);
  return open_calls::as_link(made.release());
}

void close_link(call_link& link, bool by_exception) {
  if (link.state == stage::closed) return;
  const bool is_back = link.state == stage::cut || end_call(link, stage::closed);
  // What it started in that other context has not inherited the call.
  const bool has_moved = link.is_async && !by_exception && doubt_about(link) == nullptr &&
                         link.home != calls->running.context(PyThreadState_Get());
  if (has_moved) report_doubt(*followed, link.name, doubt_of_task);
  if (link.generator != nullptr || link.state != stage::closed) {
    const guard held{calls->mutex};
    if (has_moved) link.doubt = doubt_of_task;
    link.state = stage::closed;
    calls->unbind(link);
  }
  link.holder = nullptr;
  if (!is_back) move_thread(false);
}

call_link* innermost_link() {
  return followed != nullptr ? calls->innermost(PyThreadState_Get()) : nullptr;
}

abi::position own_position(const call_link* link) {
  return link != nullptr ? abi::position{link->call.scope.call, link->call.site} : abi::position{};
}

void stand_in_for(const call_link* link, abi::position inner) {
  own_stand_in = {link, inner, generation};
}

void end_stand_ins() { ++generation; }

bool resume_link(call_link& link, bool last) {
  if (link.call.scope.call == 0) return true;
  if (link.state != stage::open || link.parent != innermost_link()) return false;
  link.is_resumed = true;
  if (!last || link.generator != nullptr) return true;
  const guard held{calls->mutex};
  calls->bind(link, calls->running.generator(PyThreadState_Get()));
  return true;
}

const char* doubt_about(const call_link& link) {
  const guard held{calls->mutex};
  return link.doubt;
}

void report_doubt(const abi::table& engine, abi::text name, const char* doubt) {
  const std::string why = open_calls::in_words(name, doubt);
  engine.report_loss({why.data(), why.size()});
}

bool add_contexts(PyObject* module) {
  calls = new open_calls;
  // The forking thread has the GIL, so any other that held the mutex was only reading.
  pthread_atfork(nullptr, nullptr, [] { new (&calls->mutex) std::mutex; });
  gevent_key = PyUnicode_InternFromString("gevent");
  calls->type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&link_spec));
  return PyErr_Occurred() == nullptr && PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace python
