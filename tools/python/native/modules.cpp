// What `annotate` does at each call of a module and at each autograd node. It is in C++ because a
// model that is bound by its launches leaves only a few microseconds for either.
#include "python.hpp"

#include <pthread.h>

#include <mutex>
#include <new>
#include <unordered_map>
#include <unordered_set>

#include "autograd_observer.hpp"
#include "calls.hpp"
#include "module_calls.hpp"

namespace python {
namespace {

using guard = std::lock_guard<std::mutex>;

struct open_module {
  const void* module;
  place at;
  PyObject* call;  ///< owned, and closed when it is freed; None if it shares its caller's row
};

struct thread_calls {
  node_log made;
  std::vector<open_module> stack{};
  backward_path path{};
  place of_node{};  ///< of the node that it runs, while `has_nodes`
  bool has_nodes = false;
  int passes = 0;  ///< that it has begun; a reentrant checkpoint begins one inside a node
  PyObject* backward = nullptr;  ///< the call of its outermost pass
  std::uint64_t observer_handle = 0;
};

/// A module's row when `caller` calls it.
struct known_row {
  const void* caller;
  const std::string* row;
};

struct shared_state {
  autograd_observer observer;
  call_pool pool;
  // The GIL guards these three.
  std::unordered_set<std::shared_ptr<thread_calls>> in_modules;
  std::unordered_map<const void*, known_row> rows;
  std::unordered_set<std::string> texts;
  /// It guards the rest, and the threads' logs, paths and nodes. Its holder never takes the GIL.
  std::mutex mutex;
  std::vector<thread_calls*> callers;                  ///< of the outermost passes
  std::vector<std::shared_ptr<thread_calls>> workers;  ///< that `has_nodes`
  const place recompute = pool.make(nullptr, *texts.insert("recompute").first);
};
shared_state* shared = nullptr;  // never destroyed, as passes may go on during the exit

const std::shared_ptr<thread_calls>& this_thread() {
  thread_local const auto calls = std::make_shared<thread_calls>(
      thread_calls{{shared->observer.next_node_number(), shared->pool}});
  return calls;
}

void end_run_of_nodes(thread_calls& me) {
  const std::uint64_t next = shared->observer.next_node_number();
  if (next == me.made.end()) return;
  const guard held{shared->mutex};
  me.made.add(next, me.stack.empty() ? me.of_node : me.stack.back().at);
}

/// A checkpoint runs its modules again inside whichever node first needs their results.
place set_recomputing(thread_calls& me, bool begins) {
  const abi::table* const engine = busytime::detail::running_engine();
  const guard held{shared->mutex};
  if (me.has_nodes && engine != nullptr) {
    me.path.move_to(*engine, begins ? shared->recompute : me.of_node);
  }
  return me.of_node;
}

PyObject* open_row(std::string_view row) {
  const scope_settings scope{
      {row.data(), row.size()}, nullptr, {"", 0}, busytime::detail::pytorch_domain, false};
  return reinterpret_cast<PyObject*>(open_call(scope, Py_None, nullptr, false));
}

PyObject* push(thread_calls& me, const void* module, const std::string& row) {
  end_run_of_nodes(me);
  if (me.stack.empty()) shared->in_modules.insert(this_thread());
  place outer = me.stack.empty() ? set_recomputing(me, true) : me.stack.back().at;
  if (!row.empty()) outer = shared->pool.make(std::move(outer), row);
  reference call{row.empty() ? none() : open_row(row)};
  if (!call) return nullptr;
  me.stack.push_back({module, std::move(outer), call.get()});
  static_cast<void>(call.release());
  return Py_NewRef(Py_True);
}

void pop_to(thread_calls& me, std::size_t depth) {
  end_run_of_nodes(me);
  while (me.stack.size() > depth) {
    const reference call{me.stack.back().call};
    me.stack.pop_back();
  }
  if (depth > 0) return;
  set_recomputing(me, false);
  shared->in_modules.erase(this_thread());
}

/// (module) -> False if Python must name it first. It also sees to the outermost module.
PyObject* enter_module(PyObject* module) {
  thread_calls& me = *this_thread();
  const auto known = shared->rows.find(module);
  const bool is_usual = known != shared->rows.end() && !me.stack.empty() &&
                        known->second.caller == me.stack.back().module &&
                        module != me.stack.front().module;
  return is_usual ? push(me, module, *known->second.row) : Py_NewRef(Py_False);
}

/// ((module, its row in UTF-8)). An empty row is its caller's.
PyObject* enter_named(PyObject* arguments) {
  PyObject* module = nullptr;
  const char* row = nullptr;
  if (PyArg_ParseTuple(arguments, "Oy", &module, &row) == 0) return nullptr;
  thread_calls& me = *this_thread();
  const std::string& kept = *shared->texts.insert(row).first;
  shared->rows[module] = {me.stack.empty() ? nullptr : me.stack.back().module, &kept};
  return push(me, module, kept);
}

/// (module), or None for all that are open.
PyObject* leave_module(PyObject* module) {
  thread_calls& me = *this_thread();
  for (std::size_t depth = me.stack.size(); depth-- > 0;) {
    if (module == Py_None ? depth > 0 : me.stack[depth].module != module) continue;
    pop_to(me, depth);
    break;
  }
  return none();
}

/// For when the hooks have gone, which would have closed them.
PyObject* leave_on_all_threads(PyObject* /*nothing*/) {
  if (!this_thread()->stack.empty()) pop_to(*this_thread(), 0);
  for (const auto& thread : std::exchange(shared->in_modules, {})) {
    std::vector<open_module> stack;
    {
      const guard held{shared->mutex};
      stack.swap(thread->stack);
    }
    for (; !stack.empty(); stack.pop_back()) Py_DECREF(stack.back().call);
  }
  return none();
}

/// () -> the ids of this thread's open modules, outermost first
PyObject* open_modules(PyObject* /*nothing*/) {
  reference ids{PyList_New(0)};
  for (const open_module& each : this_thread()->stack) {
    const reference id{ids ? PyLong_FromVoidPtr(const_cast<void*>(each.module)) : nullptr};
    if (!id || PyList_Append(ids.get(), id.get()) != 0) return nullptr;
  }
  return ids.release();
}

/// (a module's id)
PyObject* forget_module(PyObject* id) {
  shared->rows.erase(PyLong_AsVoidPtr(id));
  return PyErr_Occurred() == nullptr ? none() : nullptr;
}

std::unique_ptr<char> before_node(const autograd_observer::record& node) {
  const std::uint64_t number = shared->observer.number_of(node);
  const abi::table* const engine = busytime::detail::running_engine();
  if (number == autograd_observer::no_number || engine == nullptr) return nullptr;
  const std::shared_ptr<thread_calls>& me = this_thread();
  end_run_of_nodes(*me);
  const guard held{shared->mutex};
  if (shared->callers.empty()) return nullptr;  // an error has ended the pass
  if (!me->has_nodes) shared->workers.push_back(me);
  me->has_nodes = true;
  thread_calls* const sole = shared->callers.size() == 1 ? shared->callers[0] : nullptr;
  thread_calls* const maker = me->passes > 0 ? me.get() : sole;
  me->of_node = maker != nullptr ? maker->made.find(number) : nullptr;
  if (maker != nullptr && maker->made.has_forgotten(number)) {
    constexpr std::string_view why =
        "a backward pass was not split by module, as over 65,000 calls of modules came after its "
        "forward pass";
    engine->warn({why.data(), why.size()});
  }
  me->path.move_to(*engine, me->of_node);
  return nullptr;
}

/// (whether to split it by module)
PyObject* begin_backward(PyObject* splits) {
  thread_calls& me = *this_thread();
  end_run_of_nodes(me);
  if (const guard held{shared->mutex}; me.passes > 0 || me.has_nodes) {
    ++me.passes;
    return none();
  }
  me.backward = open_row("backward");
  if (me.backward == nullptr) return nullptr;
  if (splits == Py_True) me.observer_handle = shared->observer.add(before_node);
  const guard held{shared->mutex};
  shared->callers.push_back(&me);
  me.path.base = reinterpret_cast<call_object*>(me.backward)->link;
  me.passes = 1;
  return none();
}

PyObject* end_backward(PyObject* /*nothing*/) {
  thread_calls& me = *this_thread();
  if (me.passes == 0 || --me.passes > 0 || me.backward == nullptr) return none();
  const reference call{std::exchange(me.backward, nullptr)};
  if (me.observer_handle != 0) shared->observer.remove(std::exchange(me.observer_handle, 0));
  const abi::table* const engine = busytime::detail::running_engine();
  const guard held{shared->mutex};
  auto& callers = shared->callers;
  callers.erase(std::remove(callers.begin(), callers.end(), &me), callers.end());
  auto& workers = shared->workers;
  for (auto each = workers.begin(); each != workers.end();) {
    thread_calls& worker = **each;
    if (&worker != &me && !callers.empty()) {
      ++each;
      continue;
    }
    if (engine != nullptr) worker.path.close_to(*engine, 0);
    worker.has_nodes = false;
    worker.of_node = nullptr;
    each = workers.erase(each);
  }
  me.path.base = nullptr;
  stand_in_for(nullptr, {});
  if (callers.empty()) end_stand_ins();
  return none();
}

/// ((a library that links libtorch, a function that runs one node, its number)) -> success
PyObject* find_autograd(PyObject* arguments) {
  const char* file = nullptr;
  PyObject* run_node = nullptr;
  static unsigned long long number = 0;
  if (PyArg_ParseTuple(arguments, "yOK", &file, &run_node, &number) == 0) return nullptr;
  autograd_observer& observer = shared->observer;
  if (!observer.load(file)) return Py_NewRef(Py_False);
  const std::uint64_t handle = observer.add([](const autograd_observer::record& node) {
    shared->observer.learn(node, number);
    return std::unique_ptr<char>{};
  });
  const reference result{PyObject_CallNoArgs(run_node)};
  observer.remove(handle);
  return result ? PyBool_FromLong(observer.has_learnt() ? 1 : 0) : nullptr;
}

template <PyObject* (*Function)(PyObject*)>
PyObject* guarded(PyObject* /*module*/, PyObject* argument) try {
  return Function(argument);
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

// All the others need `find_autograd` to have succeeded.
PyMethodDef functions[] = {
    {"find_autograd", guarded<find_autograd>, METH_VARARGS, nullptr},
    {"enter_module", guarded<enter_module>, METH_O, nullptr},
    {"enter_named", guarded<enter_named>, METH_VARARGS, nullptr},
    {"leave_module", guarded<leave_module>, METH_O, nullptr},
    {"leave_on_all_threads", guarded<leave_on_all_threads>, METH_NOARGS, nullptr},
    {"open_modules", guarded<open_modules>, METH_NOARGS, nullptr},
    {"forget_module", guarded<forget_module>, METH_O, nullptr},
    {"begin_backward", guarded<begin_backward>, METH_O, nullptr},
    {"end_backward", guarded<end_backward>, METH_NOARGS, nullptr},
    {}};

}  // namespace

bool add_modules(PyObject* module) {
  shared = new shared_state;
  // A loader may fork its workers while another thread is in a backward pass.
  pthread_atfork([] { shared->pool.mutex.lock(); }, [] { shared->pool.mutex.unlock(); },
                 [] {
                   shared->pool.mutex.unlock();
                   new (&shared->mutex) std::mutex;
                 });
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace python
