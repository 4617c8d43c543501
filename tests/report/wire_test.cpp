// The encoding in which structs pass between modules. The values here are built by aggregate
// initialisation, not from the field lists, so a new member is covered without being named.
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

using busytime::detail::encode;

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
  const std::string unaltered = encode(all.make<T>());
  for (std::size_t field = 0; field < all.fields; ++field) {
    const std::string name = "field " + std::to_string(field);
    const T value = filler{field}.make<T>();
    const std::string bytes = encode(value);
    if (bytes == unaltered) return name + " is in no field list";
    if (encode(sent(value)) != bytes) return name + " changed on the way";
  }
  return all.fields > 0 ? "" : "there are no fields";
}

struct with_unlisted_member {
  int listed = 0;
  std::optional<busytime::duration> unlisted;
};

}  // namespace

BUSYTIME_BEGIN_FIELDS
BUSYTIME_FIELDS(with_unlisted_member, BUSYTIME_FIELD(listed, "listed"));
BUSYTIME_END_FIELDS

TEMPLATE_TEST_CASE("every member of a public struct is encoded, and comes back", "",
                   busytime::report, busytime::measurement) {
  CHECK(fault_in_encoding<TestType>() == "");  // NOLINT(readability-container-size-empty)
  CHECK(encode(sent(TestType{})) == encode(TestType{}));
}

TEST_CASE("a field list that misses a member is noticed") {
  CHECK(fault_in_encoding<with_unlisted_member>() == "field 1 is in no field list");
}

TEST_CASE("a report with every field set reads the same after the encoding") {
  const auto report = filler{}.make<busytime::report>();
  REQUIRE(report.scopes.at(1).kernels.at(1).launches.at(1).multiprocessors > 100'000U);
  CHECK(busytime::to_json(sent(report)) == busytime::to_json(report));
}

TEST_CASE("bytes that are cut short, too long or out of range are refused") {
  const std::string bytes = encode(filler{}.make<busytime::measurement>());
  busytime::measurement read;
  REQUIRE(busytime::detail::decode(bytes, read));
  std::size_t accepted = 0;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    accepted += busytime::detail::decode(bytes.substr(0, size), read) ? 1 : 0;
  }
  CHECK(accepted == 0);
  CHECK_FALSE(busytime::detail::decode(bytes + '\0', read));
  CHECK_FALSE(busytime::detail::decode(std::string(bytes.size(), '\xff'), read));
}
