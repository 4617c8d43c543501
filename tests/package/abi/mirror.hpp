// Compile-time checks that one of busytime's declarations matches NVIDIA's.
#pragma once

#include <cstddef>
#include <type_traits>

#define SAME_VALUE(ours, theirs) \
  static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))

/// Compares members of the structs that the enclosing namespace calls `ours` and `theirs`.
#define SAME_MEMBER(our_member, their_member)                                  \
  static_assert(offsetof(ours, our_member) == offsetof(theirs, their_member)); \
  static_assert(mirror::same_size<decltype(ours::our_member), decltype(theirs::their_member)>)

/// The functions take and give as many values, of the same sizes, and pointers in the same places.
#define SAME_CALL(pointer, function) \
  static_assert(mirror::same_call(decltype(pointer){}, decltype(&(function)){}))

namespace mirror {

template <class Ours, class Theirs>
constexpr bool same_size = sizeof(Ours) == sizeof(Theirs);  // NOLINT(bugprone-sizeof-expression)
template <>
inline constexpr bool same_size<void, void> = true;

template <class Ours, class Theirs>
constexpr bool passed_alike =
    same_size<Ours, Theirs>&& std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_call(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  return (passed_alike<OurResult, TheirResult> && ... && passed_alike<Ours, Theirs>);
}

}  // namespace mirror
