// The encoding in which structs pass between modules. The values here are built by aggregate
// initialisation, not from the field lists, so a new member is covered without being named.
#include <algorithm>
#include <array>
#include <busytime/detail/abi/wire.hpp>
#include <busytime/report/write.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/catch.hpp"

// g++ warns that a std::optional member is built by its constructor and not by `any_member`'s
// conversion. Either will do.
#pragma GCC diagnostic ignored "-Wconversion"

namespace {

constexpr std::size_t no_field = SIZE_MAX;

/// Makes values in which every scalar and string, at any depth, differs from the others as far as
/// its type allows. Vectors get two elements, and optionals a value.
struct filler {
  std::size_t altered = no_field;  ///< this field, counted in order, gets another value
  std::size_t fields = 0;          ///< made so far

  template <class T>
  T make();
};

struct any_member {
  filler* source;

  template <class T>
  operator T() const {
    return source->make<T>();
  }
};

template <class T, std::size_t... Index>
auto initialise(filler* source, std::index_sequence<Index...>)
    -> decltype(T{((void)Index, any_member{source})...}) {
  return T{((void)Index, any_member{source})...};
}

template <class T, std::size_t Count, class = void>
constexpr bool takes = false;
template <class T, std::size_t Count>
constexpr bool takes<
    T, Count, std::void_t<decltype(initialise<T>(nullptr, std::make_index_sequence<Count>{}))>> =
    true;

/// The number of bases and members of an aggregate.
template <class T, std::size_t AtMost = 48>
constexpr std::size_t member_count() {
  if constexpr (takes<T, AtMost>) {
    return AtMost;
  } else {
    return member_count<T, AtMost - 1>();
  }
}

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
T filler::make() {
  if constexpr (is_a<T, std::vector>) {
    return {make<typename T::value_type>(), make<typename T::value_type>()};
  } else if constexpr (is_a<T, std::optional>) {
    return make<typename T::value_type>();
  } else if constexpr (std::is_same_v<T, std::array<std::uint32_t, 3>>) {
    return {make<std::uint32_t>(), make<std::uint32_t>(), make<std::uint32_t>()};
  } else if constexpr (std::is_aggregate_v<T>) {
    return initialise<T>(this, std::make_index_sequence<member_count<T>()>{});
  } else {
    const bool alter = fields == altered;
    const std::size_t number = 100'000 + 2 * fields++ + (alter ? 1 : 0);
    if constexpr (std::is_same_v<T, bool>) {
      return !alter;
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(alter ? 1 : 2);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return std::to_string(number) + '\0' + '\xff';
    } else {
      return static_cast<T>(number);
    }
  }
}

template <class T>
std::string encoded(T value) {
  busytime::detail::wire out;
  out(value);
  return {out.bytes().data, out.bytes().length};
}

template <class T>
T sent(const T& value) {
  T received;
  busytime::detail::send(value, busytime::detail::into(received));
  return received;
}

/// Alters each field of a T in turn. Returns what is wrong with the encoding, or "".
template <class T>
std::string fault_in_encoding() {
  filler all;
  const std::string whole = encoded(all.make<T>());
  std::ptrdiff_t last_offset = 0;
  for (std::size_t field = 0; field < all.fields; ++field) {
    const std::string name = "field " + std::to_string(field);
    const T value = filler{field}.make<T>();
    const std::string bytes = encoded(value);
    if (bytes == whole) return name + " is in no field list";
    if (encoded(sent(value)) != bytes) return name + " changed on the way";
    const std::ptrdiff_t offset =
        std::mismatch(bytes.begin(), bytes.end(), whole.begin(), whole.end()).first - bytes.begin();
    if (offset <= last_offset) return name + " is out of order";
    last_offset = offset;
  }
  return all.fields > 0 ? "" : "there are no fields";
}

struct with_unlisted_member {
  int listed = 0;
  std::optional<busytime::duration> unlisted;
};
void fields(busytime::detail::wire& w, with_unlisted_member& v) { w(v.listed); }

struct with_swapped_members {
  bool first = false, second = false;
};
void fields(busytime::detail::wire& w, with_swapped_members& v) { w(v.second, v.first); }

}  // namespace

TEMPLATE_TEST_CASE("every member of a public struct is encoded, in order, and comes back", "",
                   busytime::report, busytime::measurement, busytime::options, busytime::status) {
  CHECK(fault_in_encoding<TestType>() == "");  // NOLINT(readability-container-size-empty)
  CHECK(encoded(sent(TestType{})) == encoded(TestType{}));
}

TEST_CASE("a field list that misses a member, or has two swapped, is noticed") {
  CHECK(fault_in_encoding<with_unlisted_member>() == "field 1 is in no field list");
  CHECK(fault_in_encoding<with_swapped_members>() == "field 1 is out of order");
}

TEST_CASE("a report with every field set reads the same after the encoding") {
  const auto report = filler{}.make<busytime::report>();
  REQUIRE(report.scopes.at(1).kernels.at(1).launches.at(1).multiprocessors > 100'000U);
  CHECK(busytime::to_json(sent(report)) == busytime::to_json(report));
}

TEST_CASE("the bytes of the encoding are those that released modules expect") {
  using namespace std::string_literals;
  // The struct's length, device, id, "has a name", the name's length and the name.
  CHECK(encoded(busytime::stream_id{1, 2, "ab"}) ==
        "\x1a\0\0\0\0\0\0\0"
        "\1\0\0\0"
        "\2\0\0\0"
        "\1\0\0\0\0\0\0\0"
        "\2\0\0\0\0\0\0\0"
        "ab"s);
}
