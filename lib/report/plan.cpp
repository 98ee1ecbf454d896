#include "whet/report/plan.h"

#include <array>

#include <fmt/format.h>

#include "whet/report/table.h"
#include "whet/report/units.h"
#include "whet/support/cases.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// "b3", or "b3+64" for a place inside it.
std::string name_of(const Plan::Location& location) {
  return location.offset == 0
             ? fmt::format("b{}", location.buffer)
             : fmt::format("b{}+{}", location.buffer, to_string(Sizes{location.offset}));
}

/// Those of a step's constants that have any bytes.
std::vector<size_t> constants_of(const Plan::Step& step, const Plan& plan) {
  std::vector<size_t> constants = step.all_constants();
  std::erase_if(constants, [&](size_t each) { return plan.constants[each].bytes.empty(); });
  return constants;
}

std::string names_of(std::span<const Plan::Location> locations) {
  std::vector<std::string> names;
  for (const Plan::Location& location : locations) {
    names.push_back(name_of(location));
  }
  return join(names, " ");
}

using Row = std::vector<std::string>;

Row row_of_step(const Plan& plan, size_t number) {
  const Plan::Step& step = plan.steps[number];
  const Assignment& assignment = plan.outline.assignments[number];
  std::string reads = names_of(step.inputs);
  for (const size_t constant : constants_of(step, plan)) {
    reads += fmt::format("{}c{}", reads.empty() ? "" : " ", constant);
  }
  std::string layout =
      plan.outline.flipped.contains(assignment.task.output) ? "dense, sign flipped" : "dense";
  if (const Layout* own = assignment.output_layout()) {
    layout = fmt::format("{}, strides {}", to_string(own->shape), fmt::join(own->strides, " "));
  }
  return {assignment.task.name, fmt::format("kernel{}", step.function), reads, name_of(step.output),
          layout};
}

Row row_of_junction(const Plan& plan, size_t number) {
  const Plan::Passage& passage = plan.passages[number];
  const std::string reads = names_of(passage.inputs);
  return match(
      plan.flow.junctions[number],
      [&](const RoutineCall& call) -> Row {
        return {"routine", std::string(call.routine->name), reads, name_of(passage.output),
                "dense"};
      },
      [&](const Measurement& use) -> Row {
        return {"measure", "", reads, plan.size_table.variables()[use.variable].name, ""};
      },
      [&](LoopStart start) -> Row {
        const Repetition& loop = plan.flow.loops[start.loop];
        return {"repeat " + to_string(loop.count), "", "", loop.counter.name, ""};
      },
      [](LoopEnd) -> Row { return {"end", "", "", "", ""}; });
}

Table step_table(const Plan& plan) {
  Table table{{{"step", Align::Right}, {"task"}, {"kernel"}, {"reads"}, {"writes"}, {"layout"}}};
  for (const auto& [is_junction, number] : plan.course) {
    Row row = is_junction ? row_of_junction(plan, number) : row_of_step(plan, number);
    row.insert(row.begin(), std::to_string(table.rows.size()));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table buffer_table(const Plan& plan) {
  Table table{{{"buffer"},
               {"kind"},
               {"of"},
               {"bytes", Align::Right},
               {"offset", Align::Right},
               {"steps", Align::Right}}};
  for (size_t number = 0; number < plan.buffers.size(); ++number) {
    const Plan::Buffer& buffer = plan.buffers[number];
    const auto& [bytes, first, last] = buffer.lifetime;
    const bool is_inside = buffer.is_in_workspace();
    if (!is_inside || bytes > 0) {
      table.rows.push_back({name_of(Plan::Location{number}), std::string(to_string(buffer.kind)),
                            buffer.name, std::to_string(bytes),
                            is_inside || buffer.kind == Plan::Buffer::Kind::State
                                ? std::to_string(buffer.offset)
                                : "-",
                            is_inside ? fmt::format("{}..{}", first, last) : "-"});
    }
  }
  return table;
}

Table constant_table(const Plan& plan) {
  std::vector<std::vector<std::string>> readers(plan.constants.size());
  for (size_t number = 0; number < plan.steps.size(); ++number) {
    for (const size_t constant : constants_of(plan.steps[number], plan)) {
      readers[constant].push_back(plan.outline.assignments[number].task.name);
    }
  }
  Table table{{{"constant"}, {"bytes", Align::Right}, {"offset", Align::Right}, {"read by"}}};
  for (size_t number = 0; number < plan.constants.size(); ++number) {
    if (const Plan::Constant& constant = plan.constants[number]; !constant.bytes.empty()) {
      table.rows.push_back({fmt::format("c{}", number), std::to_string(constant.bytes.size()),
                            std::to_string(constant.offset), join(readers[number], " ")});
    }
  }
  return table;
}

}  // namespace

std::string_view to_string(Plan::Buffer::Kind kind) {
  constexpr std::array names{"input", "output", "state", "constant", "tensor", "scratch"};
  return names[static_cast<size_t>(kind)];
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (const Table& table : {step_table(plan), buffer_table(plan), constant_table(plan)}) {
    text += table.rows.empty() ? "" : to_string(table) + "\n";
  }
  return text + fmt::format("{} of {}, {} of weights, {} of workspace{}\n",
                            format_count(std::ssize(plan.course), "step"),
                            format_count(std::ssize(plan.functions), "kernel"),
                            format_bytes(plan.weights().size()), format_bytes(plan.workspace_bytes),
                            plan.state_bytes() > 0
                                ? ", " + format_bytes(plan.state_bytes()) + " of state"
                                : "");
}

}  // namespace whet
