// Describes the members of the result structs as data. The wire, JSON in both directions, merging,
// CSV, Prometheus, MPI and Python all walk these descriptions, so each is compiled only once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "../../mpi/job_row.hpp"
#include "../../report/report.hpp"

BUSYTIME_BEGIN_DETAIL
namespace fields {

// clang-format off
enum class kind : std::uint8_t {
  flag, word, int32, uint32, int64, uint64, real, time,  // the kinds that a figure can have
  dimensions, text, record, optional, list
};
enum class unit : std::uint8_t {
  plain, time, bytes, share, rate, joules, watts, hertz, flops, flop_rate, item_rate
};
/// A set of figures that a report holds only on request. `samplers` is any of the four before it.
enum class part : std::uint8_t {
  none, counters, energy, memory, host, samplers, work, estimated, whole_graphs
};
// clang-format on

struct field;

/// What a list holds. An optional holds one item or none.
struct items {
  const void* first;
  std::size_t count;
};

struct type {
  kind what;
  std::size_t size;
  std::size_t count = 0;  ///< of `members` or `words`
  const field* members = nullptr;
  const char* const* words = nullptr;  ///< an enumeration's names, in the order of its values
  const type* item = nullptr;          ///< of a list or an optional, as are the next two
  items (*view)(const void*) = nullptr;
  void* (*refill)(void*, std::size_t count) = nullptr;  ///< with default items; returns the first

  [[nodiscard]] constexpr const field* begin() const { return members; }
  [[nodiscard]] constexpr const field* end() const;
};

/// How the values of several rows, or of several intervals, become one.
enum class merge : std::uint8_t {
  /// Numbers add up, a flag is set if any is, and a text is the first that is not empty. Lists add
  /// up their entries that have the same identity. A total with an absent part is absent.
  sum,
  sum_of_known,  ///< as `sum`, but an absent part matters only if `by` its record is above 0
  maximum,
  mean,      ///< weighted `by` each record
  derived,   ///< `by` the merged record; absent unless that is above 0
  common,    ///< the word that all have, or else the last word of the enumeration
  identity,  ///< it tells the entries of a list apart; a path may differ in its numbers
  any_one,   ///< values can't be combined: the first row's stays, and the latest interval's
  dropped,
};

/// What JSON holds for a member that is empty, absent or zero, or for which `applies` is false.
enum class if_empty : std::uint8_t { written, null, omitted };

/// Whether a column shows a time added up over the calls, or divided by them.
enum class per_call : std::uint8_t {
  no,
  also,  ///< both; only the total can be dropped
  only,  ///< calls overlap in it, so its total is no duration
};

using row_test = bool (*)(const report&, const scope_row&);

/// A figure's column in the scope table of the text report.
struct column_rule {
  const char* heading = nullptr;  ///< null for a figure without a column
  int position = 0;               ///< columns are sorted by it; below 1000
  /// The column is shown if this holds for any row. Null: if any row has the figure.
  row_test wanted = nullptr;
  /// Where this is false the cell is "-", and where the figure is only absent, "n/a". Null: an
  /// absent figure is "n/a" only in a row that has calls and a reason.
  row_test applies = nullptr;
  /// When names need the room, the column with 1 is dropped first, then 2, and so on. 0: never.
  int drop_order = 0;
  per_call divided = per_call::no;
};

/// Where the HTML report shows a figure.
enum class html_place : std::uint8_t {
  details,         ///< in the line of figures that a click on the scope opens
  details_if_any,  ///< the same, unless no row has it
  column,          ///< in the scope table, under the heading of its `column_rule`
  none,            ///< nowhere, or wherever the script draws it by name
};

/// nvcc rewrites the usual spelling of a member pointer into one that g++ warns about.
template <class Struct, class Member>
using member_pointer = Member Struct::*;

template <class Value>
using job_member = member_pointer<mpi::job_row, std::optional<mpi::spread<Value>>>;

/// One member of a struct. By default it is in JSON and adds up when rows merge, and a number of a
/// scope is also in CSV and in the HTML details. The functions below give a changed copy.
struct field {
  const char* key;  ///< in JSON. Null for a record whose members stand among those of its holder
  const type* of;
  std::size_t offset;

  fields::unit unit = fields::unit::plain;
  merge rule = merge::sum;
  if_empty empty = if_empty::written;
  fields::part part = fields::part::none;
  html_place html = html_place::details;
  bool in_json = true, is_figure = true, is_rank = false, is_in_every_release = true;
  double (*by)(const void* record) = nullptr;
  bool (*applies)(const void* record) = nullptr;
  const char* prefix = nullptr;
  const char* heading = nullptr;
  column_rule column{};
  const char *metric_name = nullptr, *metric_help = nullptr;
  job_member<duration> job_time = nullptr;
  job_member<double> job_number = nullptr;
  row_test counts_in_job = nullptr;

  /// clang needs it defined before its callers.
  template <class Member, class Value>
  [[nodiscard]] constexpr field with(member_pointer<field, Member> member, Value value) const {
    field changed = *this;
    changed.*member = value;
    return changed;
  }

  // clang-format off
  constexpr field in(fields::unit to) const { return with(&field::unit, to); }
  constexpr field merged(merge to, double (*function)(const void*) = nullptr) const {
    return with(&field::rule, to).with(&field::by, function);
  }
  /// Its records are listed by it, largest first.
  constexpr field ranks() const { return with(&field::is_rank, true); }

  constexpr field or_null(bool (*test)(const void*) = nullptr) const {
    return with(&field::empty, if_empty::null).with(&field::applies, test);
  }
  constexpr field or_omitted(bool (*test)(const void*) = nullptr) const {
    return with(&field::empty, if_empty::omitted).with(&field::applies, test);
  }
  /// Stored reports may lack it. That goes without saying for one that is optional.
  constexpr field added() const { return with(&field::is_in_every_release, false); }
  constexpr field json_only() const { return with(&field::is_figure, false); }
  /// Only the wire and merging know it.
  constexpr field unwritten() const { return with(&field::in_json, false).json_only(); }
  /// Every format leaves it out unless `asked` was asked for.
  constexpr field only_with(fields::part asked) const { return with(&field::part, asked); }

  /// The members of this record are figures too, with `start` before their keys in CSV.
  constexpr field group(const char* start) const { return with(&field::prefix, start); }
  constexpr field text(column_rule to) const { return with(&field::column, to); }
  /// It is a column in the text report's table of its part.
  constexpr field titled(const char* title) const { return with(&field::heading, title); }
  constexpr field page(html_place place) const { return with(&field::html, place); }
  /// A Prometheus metric in base units: a counter if it is a sum, and else a gauge.
  constexpr field metric(const char* name, const char* help) const {
    return with(&field::metric_name, name).with(&field::metric_help, help);
  }
  /// MPI reduces it into `to`, over the ranks that have it and for which `test` holds.
  constexpr field reduced(job_member<duration> to, row_test test = nullptr) const {
    return with(&field::job_time, to).with(&field::counts_in_job, test);
  }
  constexpr field reduced(job_member<double> to, row_test test = nullptr) const {
    return with(&field::job_number, to).with(&field::counts_in_job, test);
  }
  // clang-format on
};

constexpr const field* type::end() const { return members + count; }

/// Specialised with a member `all`: the fields of a struct, or the words of an enumeration. The
/// second parameter keeps a struct's list a template, which costs nothing where it is not used.
template <class T, class = T>
struct list;

template <class T>
constexpr type plain_type() {
  if constexpr (std::is_enum_v<T>) {
    static_assert(sizeof(T) == 1);
    return {kind::word, 1, std::size(list<T>::all), nullptr, list<T>::all};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {kind::flag, sizeof(T)};
  } else if constexpr (std::is_integral_v<T>) {
    static_assert(sizeof(T) >= 4);
    if (sizeof(T) == 4) return {std::is_signed_v<T> ? kind::int32 : kind::uint32, 4};
    return {std::is_signed_v<T> ? kind::int64 : kind::uint64, 8};
  } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, duration>) {
    return {std::is_same_v<T, double> ? kind::real : kind::time, sizeof(T)};
  } else if constexpr (std::is_same_v<T, std::array<std::uint32_t, 3>>) {
    return {kind::dimensions, sizeof(T)};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {kind::text, sizeof(T)};
  } else {
    return {kind::record, sizeof(T), list<T>::all.size(), list<T>::all.data()};
  }
}

template <class T>
struct described {
  static constexpr type as = plain_type<T>();
};

template <class T>
struct described<std::vector<T>> {
  using holder = std::vector<T>;
  static items view(const void* at) {
    return {static_cast<const holder*>(at)->data(), static_cast<const holder*>(at)->size()};
  }
  static void* refill(void* at, std::size_t count) {
    holder(count).swap(*static_cast<holder*>(at));
    return static_cast<holder*>(at)->data();
  }
  static constexpr type as{kind::list, sizeof(holder),    0,    nullptr,
                           nullptr,    &described<T>::as, view, refill};
};

template <class T>
struct described<std::optional<T>> {
  using holder = std::optional<T>;
  static items view(const void* at) {
    const holder& value = *static_cast<const holder*>(at);
    return value.has_value() ? items{&*value, 1} : items{nullptr, 0};
  }
  static void* refill(void* at, std::size_t count) {
    if (count > 0) return &static_cast<holder*>(at)->emplace();
    static_cast<holder*>(at)->reset();
    return nullptr;
  }
  static constexpr type as{kind::optional, sizeof(holder),    0,    nullptr,
                           nullptr,        &described<T>::as, view, refill};
};

template <class T>
constexpr const type& type_of() {
  return described<T>::as;
}

template <class T>
constexpr field field_of(const char* key, std::size_t offset) {
  const bool is_time = std::is_same_v<T, duration> || std::is_same_v<T, std::optional<duration>>;
  return {key, &described<T>::as, offset, is_time ? unit::time : unit::plain};
}

}  // namespace fields
BUSYTIME_END_DETAIL

// clang-format off
#define BUSYTIME_WORDS(Enumeration, ...) \
  template <> struct list<Enumeration> { static constexpr const char* all[] = {__VA_ARGS__}; }

#define BUSYTIME_FIELDS(Struct, ...) \
  template <class record> struct list<Struct, record> { \
    static constexpr std::array all{__VA_ARGS__}; \
  }

#define BUSYTIME_FIELD(member, key) \
  field_of<decltype(record::member)>(key, offsetof(record, member))

/// All the fields of a base, of which `member` is any one.
#define BUSYTIME_BASE(Base, member) \
  field_of<Base>(nullptr, offsetof(record, member) - offsetof(Base, member))

// offsetof is only conditionally supported for a struct with a base. Every compiler supports it
// unless the base is virtual, and it emits no code, as an accessor per member would.
#ifdef __NVCC__
#define BUSYTIME_NVCC_PRAGMA(text) _Pragma(text)
#else
#define BUSYTIME_NVCC_PRAGMA(text)
#endif
#define BUSYTIME_BEGIN_FIELDS BUSYTIME_BEGIN_DETAIL namespace fields { \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"") \
  BUSYTIME_NVCC_PRAGMA("nv_diagnostic push") BUSYTIME_NVCC_PRAGMA("nv_diag_suppress 1427")
#define BUSYTIME_END_FIELDS \
  BUSYTIME_NVCC_PRAGMA("nv_diagnostic pop") _Pragma("GCC diagnostic pop") } BUSYTIME_END_DETAIL
// clang-format on
