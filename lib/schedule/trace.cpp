#include "whet/schedule/trace.h"

#include <algorithm>
#include <cctype>

#include "whet/schedule/primitives.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

constexpr size_t most_instructions = 1000;
constexpr size_t longest_line = 2000;

/// The words after a primitive's name.
struct Arguments {
  std::span<const std::string> words;
  const Decisions& decisions;

  const std::string& operator[](size_t place) const { return words[place]; }
  primitives::Names from(size_t place) const { return words.subspan(place); }

  int64_t number(size_t place) const {
    const std::string& word = words[place];
    if (word.starts_with('$')) {
      const auto decision = decisions.find(word.substr(1));
      if (decision == decisions.end()) {
        throw UserError("there is no decision '{}'", word.substr(1));
      }
      return decision->second;
    }
    if (const std::optional<int64_t> value = parse_integer(word)) {
      return *value;
    }
    throw UserError("'{}' is not a number", word);
  }
};

struct Primitive {
  /// The name, then a word for each argument. Capitals stand for any word, and "..." for more.
  std::string_view usage;
  std::function<void(Schedule&, const Arguments&)> run;
};

/// For a primitive that is applied to each of a list of loops.
auto on_loops(void (*primitive)(Schedule&, primitives::Name, primitives::Name)) {
  return [primitive](Schedule& schedule, const Arguments& arguments) {
    for (const std::string& loop : arguments.from(1)) {
      primitive(schedule, arguments[0], loop);
    }
  };
}

auto binding_to(Loop::Kind kind) {
  return [kind](Schedule& schedule, const Arguments& arguments) {
    for (const std::string& loop : arguments.from(2)) {
      primitives::bind(schedule, arguments[0], loop, kind);
    }
  };
}

void cache_in_shared_memory(Schedule& schedule, const Arguments& arguments) {
  const primitives::Names loops = arguments.from(4);
  const auto slash = std::ranges::find(loops, "/");
  if (slash == loops.end()) {
    throw UserError("expected a '/' between the loops of the rows and those of the columns");
  }
  primitives::cache_shared(schedule, arguments[0], arguments[1], arguments[3],
                           {loops.begin(), slash}, {slash + 1, loops.end()});
}

const std::vector<Primitive>& table() {
  using namespace primitives;  // NOLINT(google-build-using-namespace): the table lists them all.
  static const std::vector<Primitive> rows{
      {"split STAGE LOOP FACTOR -> OUTER INNER",
       [](Schedule& s, const Arguments& a) {
         primitives::split(s, a[0], a[1], a.number(2), a[4], a[5]);
       }},
      {"fuse STAGE OUTER INNER -> LOOP",
       [](Schedule& s, const Arguments& a) { fuse(s, a[0], a[1], a[2], a[4]); }},
      {"reorder STAGE LOOP...",
       [](Schedule& s, const Arguments& a) { reorder(s, a[0], a.from(1)); }},
      {"unroll STAGE LOOP...", on_loops(unroll)},
      {"vectorize STAGE LOOP...", on_loops(vectorize)},
      {"parallel STAGE LOOP...", on_loops(parallel)},
      {"bind STAGE blocks LOOP...", binding_to(Loop::Kind::Block)},
      {"bind STAGE threads LOOP...", binding_to(Loop::Kind::Thread)},
      {"pad STAGE LOOP...", on_loops(pad)},
      {"partition STAGE LOOP...", on_loops(partition)},
      {"rfactor STAGE LOOP...", on_loops(rfactor)},
      {"decompose_reduction STAGE LOOP", on_loops(decompose_reduction)},
      {"cache_write STAGE LOOP", on_loops(cache_write)},
      {"prefetch STAGE LOOP", on_loops(prefetch)},
      {"stream STAGE LOOP", on_loops(stream)},
      {"skip_zeros STAGE LOOP", on_loops(skip_zeros)},
      {"cache_read STAGE TENSOR",
       [](Schedule& s, const Arguments& a) { cache_read(s, a[0], a[1]); }},
      {"cache_read STAGE TENSOR shared LOOP ROWS/COLUMNS...", cache_in_shared_memory},
      {"pad_rows CACHE N", [](Schedule& s, const Arguments& a) { pad_rows(s, a[0], a.number(1)); }},
      {"pipeline STAGE LOOP N",
       [](Schedule& s, const Arguments& a) { pipeline(s, a[0], a[1], a.number(2)); }},
      {"transform_layout CACHE LOOP...",
       [](Schedule& s, const Arguments& a) { transform_layout(s, a[0], a.from(1)); }},
      {"compute_at STAGE HOST LOOP",
       [](Schedule& s, const Arguments& a) { compute_at(s, a[0], a[1], a[2]); }},
      {"compute_inline STAGE", [](Schedule& s, const Arguments& a) { compute_inline(s, a[0]); }},
      {"winograd STAGE TILE",
       [](Schedule& s, const Arguments& a) { winograd(s, a[0], a.number(1)); }},
      {"tensorize STAGE LOOP INTRINSIC",
       [](Schedule& s, const Arguments& a) { tensorize(s, a[0], a[1], a[2]); }},
  };
  return rows;
}

bool follows(const std::vector<std::string>& words, std::string_view usage) {
  const std::vector<std::string> pattern = split(usage, " ");
  if (usage.ends_with("...") ? words.size() < pattern.size() : words.size() != pattern.size()) {
    return false;
  }
  return std::equal(pattern.begin(), pattern.end(), words.begin(),
                    [](const std::string& wanted, const std::string& word) {
                      return std::isupper(static_cast<unsigned char>(wanted[0])) != 0 ||
                             wanted == word;
                    });
}

const Primitive& primitive_of(const Instruction& instruction) {
  const std::string& name = instruction.words.front();
  std::vector<std::string> names;
  std::vector<std::string> usages;
  for (const Primitive& primitive : table()) {
    if (names.emplace_back(primitive.usage.substr(0, primitive.usage.find(' '))) != name) {
      continue;
    }
    if (follows(instruction.words, primitive.usage)) {
      return primitive;
    }
    usages.emplace_back(primitive.usage);
  }
  if (!usages.empty()) {
    throw UserError("expected '{}'", join(usages, "' or '"));
  }
  throw UserError("there is no primitive '{}'{}", name, suggestion(name, names));
}

void parse_line(Trace& trace, std::string_view line, int number) {
  const Instruction instruction{split(line.substr(0, line.find('#')), " \t\r"), number};
  const std::vector<std::string>& words = instruction.words;
  if (line.size() > longest_line ||
      trace.instructions.size() + trace.decisions.size() > most_instructions) {
    throw UserError("a trace may have {} steps of {} characters", most_instructions, longest_line);
  }
  if (words.empty()) {
    return;
  }
  if (words[0] != "decide") {
    primitive_of(instruction);
    trace.instructions.push_back(instruction);
    return;
  }
  const std::optional<int64_t> value = parse_integer(words.back());
  if (!follows(words, "decide NAME = NUMBER") || !value) {
    throw UserError("expected 'decide NAME = NUMBER'");
  }
  if (!trace.decisions.emplace(words[1], *value).second) {
    throw UserError("'{}' is decided twice", words[1]);
  }
}

}  // namespace

std::string to_string(const Trace& trace) {
  std::string text;
  for (const auto& [name, value] : trace.decisions) {
    text += fmt::format("decide {} = {}\n", name, value);
  }
  for (const Instruction& instruction : trace.instructions) {
    text += join(instruction.words, " ") + "\n";
  }
  return text;
}

Trace parse_trace(std::string_view text) {
  text = without_byte_order_mark(text);
  Trace trace;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    in_context(fmt::format("line {}", number), [&] { parse_line(trace, line, number); });
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return trace;
}

void apply(Schedule& schedule, const Instruction& instruction, const Decisions& decisions) {
  primitive_of(instruction).run(schedule, {std::span(instruction.words).subspan(1), decisions});
  primitives::check(schedule);
}

Schedule replay(const Trace& trace, const Workload& workload) {
  Schedule schedule(workload);
  for (const Instruction& instruction : trace.instructions) {
    in_context(fmt::format("line {}: {}", instruction.line, instruction.words.front()),
               [&] { apply(schedule, instruction, trace.decisions); });
  }
  return schedule;
}

}  // namespace whet
