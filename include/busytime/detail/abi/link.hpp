// A module's link to the engine, looked up once.
#pragma once

#include "table.hpp"

#ifndef BUSYTIME_DISABLE
#include "find_engine.hpp"
#endif

BUSYTIME_BEGIN_DETAIL

#ifdef BUSYTIME_DISABLE

inline namespace unlinked {
constexpr const abi::table* any_engine() noexcept { return nullptr; }
constexpr const abi::table* running_engine() noexcept { return nullptr; }
constexpr const char* why_inactive() noexcept { return "busytime is switched off"; }
constexpr const char* explain_no_engine() noexcept { return ""; }
}  // namespace unlinked

#else

/// Stands for "not looked up yet", so that a switched-off scope tests a single pointer for null.
inline constexpr abi::table unresolved{};
inline const abi::table* found_engine = &unresolved;
inline const abi::table* active_engine = &unresolved;

/// The engine, started or not; null if the process has none.
inline const abi::table* any_engine() noexcept {
  const abi::table* table = __atomic_load_n(&found_engine, __ATOMIC_ACQUIRE);
  if (table == &unresolved) {
    table = find_engine();
    __atomic_store_n(&found_engine, table, __ATOMIC_RELEASE);
  }
  return table;
}

[[gnu::noinline, gnu::cold]] inline const abi::table* activate_engine() noexcept {
  const abi::table* table = any_engine();
  if (table != nullptr && !table->active()) table = nullptr;
  __atomic_store_n(&active_engine, table, __ATOMIC_RELEASE);
  return table;
}

/// The engine, started; null if there is none or it is switched off.
inline const abi::table* running_engine() noexcept {
  const abi::table* table = __atomic_load_n(&active_engine, __ATOMIC_ACQUIRE);
  if (table == nullptr) return nullptr;
  return table == &unresolved ? activate_engine() : table;
}

/// Why `running_engine` gave null.
inline const char* why_inactive() noexcept {
  return any_engine() != nullptr ? "busytime is switched off" : no_engine;
}

/// The error of a call that asked for output. Few callers look at that, so it is also said, once.
inline const char* explain_no_engine() noexcept {
  complain_of_no_engine();
  return no_engine;
}

#endif

BUSYTIME_END_DETAIL
