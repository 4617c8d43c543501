// Reads what recording_writer.hpp writes. The analysis trusts its input, so every index and time is
// checked here.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>

#include "../base/containers/vector.hpp"
#include "../base/limits.hpp"
#include "field_reader.hpp"
#include "recording_writer.hpp"

BUSYTIME_BEGIN_DETAIL

class recording_reader {
 public:
  /// Reads as far as the first batch.
  explicit recording_reader(std::FILE* from) : in_{from} {
    if (!in_.next_line() || in_.word() != recording_magic) {
      in_.fail(std::string{"not a recording: it does not begin with \""} + recording_magic + '"');
    }
    version_ = in_.number<int>("the version");
    if (version_ < oldest_recording_version || version_ > recording_version) {
      in_.fail("the recording is of version " + std::to_string(version_) + ", and busytime " +
               BUSYTIME_VERSION " reads versions " + std::to_string(oldest_recording_version) +
               " to " + std::to_string(recording_version));
    }
    if (!in_.next_line() || in_.at_end()) in_.fail(cut_short);
    if (in_.word() != "run") in_.fail("\"run\" was expected");
    run_.start = static_cast<nanoseconds>(in_.number<std::uint64_t>("the start", never - 2 * year));
    for (bool* setting : {&run_.traced, &run_.api, &run_.paging, &run_.timeline}) {
      *setting = in_.number<unsigned>("a setting", 1) != 0;
    }
    for (bool* setting :
         {&run_.injected, &run_.python, &run_.counters, &run_.energy, &run_.host, &run_.memory}) {
      *setting = has_optional_field() && in_.number<unsigned>("a setting", 1) != 0;
    }
  }

  [[nodiscard]] const run_record& run() const { return run_; }

  /// Reads a full, sound batch. False at the end of the file, or on an error.
  bool next(batch& into) {
    into.clear();
    if (!find_batch()) return false;
    into.now = now_ = in_run(in_.number<nanoseconds>("the time"));
    into.delivered = bound();
    into.dropped = in_.number<std::uint64_t>("the count of dropped records", most_lost);
    into.unknown = in_.number<std::uint64_t>("the count of unknown records", most_lost);
    while (in_.next_line()) {
      const std::string_view word = in_.word();
      if (word == "end") return true;
      if (in_.at_end()) break;
      read_record(word, into);
    }
    in_.fail(cut_short);
    return false;
  }

  /// Empty unless reading has failed.
  [[nodiscard]] const std::string& error() const { return in_.error(); }

  /// After the last batch: why the run is incomplete, beyond what the batches show.
  [[nodiscard]] std::string losses() const {
    return has_exit_ || version_ < 4 ? losses_ : "the recording ends before the run did";
  }

 private:
  static constexpr const char* cut_short = "the recording is cut short";
  static constexpr nanoseconds year = nanoseconds{1} << 55U;
  static constexpr std::uint64_t most_lost = std::uint64_t{1} << 48U;
  static constexpr std::uint32_t last_device = 4095;

  [[nodiscard]] bool has_optional_field() const { return version_ >= 2 && in_.has_field(); }

  bool find_batch() {
    while (in_.next_line()) {
      if (in_.at_end()) in_.fail(cut_short);
      const std::string_view word = in_.word();
      if (word == "batch") return true;
      if (word != "exit") in_.fail("\"batch\" was expected");
      losses_ = in_.name();
      has_exit_ = true;
    }
    return false;
  }

  void read_record(std::string_view word, batch& into) {
    const auto* known = std::find(note_words.begin(), note_words.end(), word);
    if (known != note_words.end()) {
      into.notes.push_back(read_note(static_cast<note_kind>(known - note_words.begin())));
    } else if (word == "op") {
      into.operations.push_back(read_operation());
    } else if (word == "switch") {
      into.switches.push_back({in_run(time()), in_.number("the device", last_device),
                               in_.number<std::uint32_t>("the context"),
                               in_.number<unsigned>("the direction", 1) != 0});
    } else if (word == "hold") {
      into.holds.push_back({bound(), in_.number<std::uint16_t>("the thread")});
    } else if (word == "paging") {
      into.samples.push_back(read_paging());
    } else if (word == "sample") {
      into.samples.push_back(read_sample());
    } else if (word == "sampler") {
      into.samplers.push_back(read_sampler());
    } else if (word == "text") {
      into.texts.push_back(in_.name());
      ++texts_;
    } else if (word == "line") {
      into.lines.push_back({index("stack", limit::stacks), index("text", texts_),
                            index("text", texts_), index("text", texts_), index("text", texts_),
                            in_.number<std::uint32_t>("the line", INT32_MAX),
                            in_.number<std::uint32_t>("the line", INT32_MAX)});
    } else if (word == "merge") {
      into.merged_names.push_back(in_.name());
    } else if (word == "site") {
      into.sites.push_back(read_site());
    } else if (word == "work") {
      into.works.push_back(read_work());
    } else if (word == "device") {
      device_record& device = into.devices.emplace_back();
      device.id = in_.number("the device", last_device);
      device.multiprocessors = in_.number<std::uint32_t>("the count of multiprocessors");
      device.resident_threads = in_.number<std::uint32_t>("the count of threads");
      device.name = in_.name();
      if (has_optional_field()) device.uuid = in_.name();
    } else if (word == "stream") {
      into.stream_names.push_back({in_.number<std::uint64_t>("the stream"), in_.name()});
    } else {
      in_.fail("it begins with no known word");
    }
  }

  note read_note(note_kind kind) {
    note event{};
    event.kind = kind;
    event.time = in_run(time());
    event.thread = in_.number<std::uint16_t>("the thread");
    event.flags = in_.number<std::uint8_t>("the set of flags");
    event.a = in_.number<std::uint64_t>("field a");
    event.b = in_.number<std::uint64_t>("field b");
    event.c = in_.number<std::uint32_t>("field c");
    if (kind == note_kind::open || kind == note_kind::adopt || kind == note_kind::elapsed) {
      defined("site", event.c, depths_.size());
    }
    if (kind == note_kind::allocated && (event.c > last_device || event.b > most_lost)) {
      in_.fail("the device or the size is out of range");
    }
    if (kind == note_kind::enter) defined("text", event.b, texts_);
    if (kind == note_kind::neighbours && event.c > last_device)
      in_.fail("the device is out of range");
    if (kind == note_kind::blocked || kind == note_kind::api || kind == note_kind::fault ||
        (kind == note_kind::leave && (event.flags & leave_note::failed) != 0)) {
      defined("text", event.c, texts_);
    }
    if (kind == note_kind::blocked) in_run(static_cast<nanoseconds>(event.a));
    if (((kind == note_kind::api || kind == note_kind::collection || kind == note_kind::stack ||
          kind == note_kind::neighbours) &&
         event.a > year) ||
        (kind == note_kind::elapsed && (event.flags & elapsed_note::unread) == 0 &&
         event.b > year)) {
      in_.fail("the duration is over a year");
    }
    return event;
  }

  /// Its times may be any: the analysis counts those that make no sense as untimed.
  operation_record read_operation() {
    operation_record op{};
    op.start = time();
    op.end = time();
    op.correlation = in_.number<std::uint32_t>("the correlation id");
    op.work = index("work", works_);
    op.stream = in_.number<std::uint64_t>("the stream");
    op.node = in_.number<std::uint64_t>("the node");
    op.size = in_.number<std::uint64_t>("the size");
    return op;
  }

  /// How versions 1 and 2 store an event of unified memory.
  sample_record read_paging() {
    constexpr auto first = static_cast<unsigned>(counter::to_device);
    sample_record event{};
    event.start = time();
    event.end = time();
    event.what = static_cast<counter>(
        first + in_.number("the kind", static_cast<unsigned>(counter::thrashing) - first));
    event.subject = every_subject;
    event.text = static_cast<std::uint32_t>(choice("the cause", paging_cause::counters));
    event.value = in_.number<std::uint64_t>("the amount");
    return event;
  }

  sample_record read_sample() {
    sample_record sample{};
    sample.what = named<counter>("the counter", counter_words);
    sample.start = in_run(time());
    sample.end = in_run(time());
    const sampler from = sampler_of(sample.what);
    const bool is_event = from == sampler::unified_memory;
    const std::uint32_t last = from == sampler::host ? any_thread - 1U : last_device;
    sample.subject = in_.number("the subject", is_event ? every_subject : last);
    sample.text = is_event ? static_cast<std::uint32_t>(choice("the cause", paging_cause::counters))
                           : in_.number<std::uint32_t>("the text");
    if (sample.what == counter::throttled || sample.what == counter::system_call) {
      defined("text", sample.text, texts_);
    }
    sample.value = in_.number<std::uint64_t>("the value");
    return sample;
  }

  sampler_record read_sampler() {
    sampler_record state;
    state.kind = named<sampler>("the source", sampler_words);
    state.delivered = bound();
    state.subject = in_.number<std::uint32_t>("the subject");
    const std::uint32_t last = state.kind == sampler::host ? any_thread - 1U : last_device;
    if (state.subject > last && state.subject != every_subject) in_.fail("the subject is unknown");
    state.trouble = in_.name();
    return state;
  }

  site_record read_site() {
    site_record site;
    site.parent = index("site", depths_.size());
    site.line = static_cast<int>(in_.number<std::uint32_t>("the line"));
    site.name = in_.name();
    site.file = in_.name();
    if (has_optional_field()) site.domain = in_.name();
    depths_.push_back(depths_[site.parent] + 1);
    if (depths_.back() > 2 * limit::depth) in_.fail("the site is nested too deeply");
    return site;
  }

  work_record read_work() {
    work_record work;
    work.kind = choice("the kind", work_kind::memset);
    work.name = index("text", texts_);
    work.detail = index("text", texts_);
    work.device = in_.number("the device", last_device);
    for (std::uint32_t* field :
         {&work.grid[0], &work.grid[1], &work.grid[2], &work.block[0], &work.block[1],
          &work.block[2], &work.registers, &work.static_shared, &work.dynamic_shared,
          &work.resident_blocks}) {
      *field = in_.number<std::uint32_t>("a part of the configuration");
    }
    if (version_ >= 2) {
      work.multiprocessors = in_.number<std::uint32_t>("the count of multiprocessors");
      work.launches_from_device = in_.number<unsigned>("the device launch flag", 1) != 0;
      work.blocks_in_clusters = in_.number<std::uint32_t>("the count of blocks in clusters");
    }
    work.whole_graph = version_ >= 3 && in_.number<unsigned>("the whole graph flag", 1) != 0;
    if (has_optional_field()) work.local_bytes = in_.number<std::uint32_t>("the local memory");
    ++works_;
    return work;
  }

  template <class Enum>
  Enum choice(const char* what, Enum last) {
    return static_cast<Enum>(in_.number(what, static_cast<std::uint8_t>(last)));
  }

  template <class Enum, class Words>
  Enum named(const char* what, const Words& words) {
    const auto* found = std::find(words.begin(), words.end(), in_.word());
    if (found != words.end()) return static_cast<Enum>(found - words.begin());
    in_.fail(std::string{what} + " is unknown");
    return {};
  }

  std::uint32_t index(const char* what, std::size_t count) {
    const auto value = in_.number<std::uint32_t>(what);
    return defined(what, value, count) ? value : 0;
  }

  bool defined(const char* what, std::uint64_t index, std::size_t count) {
    if (index >= count) in_.fail(what + (' ' + std::to_string(index)) + " has not been defined");
    return index < count;
  }

  nanoseconds time() {
    const auto age = static_cast<std::uint64_t>(in_.number<nanoseconds>("a time"));
    return static_cast<nanoseconds>(static_cast<std::uint64_t>(now_) - age);
  }

  /// A time that may stand for "always" or "never".
  nanoseconds bound() { return std::clamp(time(), -never, never); }

  nanoseconds in_run(nanoseconds time) {
    if (time < run_.start - year || time > run_.start + year) {
      in_.fail("a time is over a year from the start of the run");
    }
    return time;
  }

  field_reader in_;
  int version_ = 0;
  run_record run_;
  bool has_exit_ = false;
  std::string losses_;
  nanoseconds now_ = 0;
  std::size_t texts_ = 0, works_ = 0;
  vector<std::uint32_t> depths_{0};  ///< of the sites
};

BUSYTIME_END_DETAIL
