#include "rules/sketch.h"

#include <algorithm>
#include <bit>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet::rules {
namespace {

/// A sample with every decision at random is nearly always poor in some way.
constexpr double chance_of_random = 0.5;

}  // namespace

Sketch::Sketch(const Workload& workload, const Target& target, const Decisions& wanted,
               Random* random)
    : proposal_{{}, Schedule(workload)},
      target_(target),
      resources_(resources_of(target)),
      wanted_(wanted),
      random_(random) {}

Decided Sketch::choose(const std::string& stage, std::string_view question,
                       std::vector<int64_t> options, int64_t preferred) {
  std::ranges::sort(options);
  options.erase(std::unique(options.begin(), options.end()), options.end());
  ensure(!options.empty(), "a decision has no options");
  if (options.size() == 1) {
    return options.front();
  }
  const std::string name =
      stage == "anchor" ? std::string(question) : fmt::format("{}.{}", stage, question);
  if (const auto wanted = wanted_.find(name); wanted != wanted_.end()) {
    preferred = std::clamp(wanted->second, options.front(), options.back());
  } else if (random_ != nullptr && random_->chance(chance_of_random)) {
    preferred = random_->pick(options);
  }
  const int64_t value =
      std::ranges::min(options, {}, [&](int64_t option) { return std::abs(option - preferred); });
  proposal_.trace.decisions[name] = value;
  proposal_.choices.push_back({name, std::move(options)});
  return {value, "$" + name};
}

bool Sketch::choose_flag(const std::string& stage, std::string_view question, bool preferred) {
  return choose(stage, question, {0, 1}, preferred ? 1 : 0).value == 1;
}

void Sketch::mark(std::string_view primitive, const std::string& stage,
                  const std::vector<std::string>& loops) {
  if (!loops.empty()) {
    step("{} {} {}", primitive, stage, join(loops, " "));
  }
}

std::string Sketch::fuse(const std::string& stage, const std::vector<std::string>& loops) {
  for (const std::string& inner : std::span(loops).subspan(1)) {
    step("fuse {0} {1} {2} -> {1}", stage, loops.front(), inner);
  }
  return loops.front();
}

void Sketch::order(const std::string& stage, const std::vector<std::string>& loops) {
  std::vector<std::string> present;
  std::vector<std::string> wanted;
  for (const Loop& loop : schedule().nest(stage).loops) {
    present.push_back(loop.name);
    if (std::ranges::count(loops, loop.name) == 0) {
      wanted.push_back(loop.name);
    }
  }
  wanted.insert(wanted.end(), loops.begin(), loops.end());
  if (wanted != present) {
    mark("reorder", stage, wanted);
  }
}

std::vector<std::string> Sketch::split_off(const std::string& stage, const std::string& loop,
                                           const Decided& factor, const std::string& inner) {
  if (factor.value == 1) {
    return {};
  }
  step("split {0} {1} {2} -> {1} {3}", stage, loop, factor.text, inner);
  return {inner};
}

void Sketch::bind(const std::string& stage, std::string_view place,
                  const std::vector<std::string>& loops) {
  if (!loops.empty()) {
    step("bind {} {} {}", stage, place, join(loops, " "));
  }
}

bool Sketch::attempt(const std::string& instruction) {
  const Schedule before = proposal_.schedule;
  try {
    append(instruction);
    return true;
  } catch (const UserError&) {
    proposal_.schedule = before;
    return false;
  }
}

bool Sketch::allows(const std::vector<std::string>& instructions) const {
  Sketch copy = *this;
  return std::ranges::all_of(instructions,
                             [&](const std::string& each) { return copy.attempt(each); });
}

void Sketch::append(const std::string& text) {
  Instruction instruction{split(text, " ")};
  in_context(text, [&] { apply(proposal_.schedule, instruction, proposal_.trace.decisions); });
  proposal_.trace.instructions.push_back(std::move(instruction));
}

std::vector<int64_t> from_to(int64_t first, int64_t last) {
  std::vector<int64_t> numbers{first};
  while (numbers.back() < last) {
    numbers.push_back(numbers.back() + 1);
  }
  return numbers;
}

std::vector<int64_t> doubling(int64_t first, int64_t last) {
  std::vector<int64_t> numbers{first};
  while (2 * numbers.back() <= last) {
    numbers.push_back(2 * numbers.back());
  }
  return numbers;
}

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

std::vector<int64_t> plausible(const std::vector<double>& costs) {
  const double limit = 2.5 * std::ranges::min(costs);
  std::vector<int64_t> places = from_to(0, std::ssize(costs) - 1);
  std::erase_if(places, [&](int64_t place) { return costs[place] > limit; });
  return places;
}

}  // namespace whet::rules
