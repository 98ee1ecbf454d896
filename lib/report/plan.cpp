#include "whet/report/plan.h"

#include <array>

#include <fmt/format.h>

#include "whet/report/table.h"
#include "whet/report/units.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// "b3", or "b3+64" for a place inside it.
std::string name_of(const Plan::Location& location) {
  return location.offset == 0 ? fmt::format("b{}", location.buffer)
                              : fmt::format("b{}+{}", location.buffer, location.offset);
}

/// Those of a step's constants that have any bytes.
std::vector<size_t> constants_of(const Plan::Step& step, const Plan& plan) {
  std::vector<size_t> constants = step.all_constants();
  std::erase_if(constants, [&](size_t each) { return plan.constants[each].bytes.empty(); });
  return constants;
}

Table step_table(const Plan& plan) {
  Table table{{{"step", Align::Right}, {"task"}, {"kernel"}, {"reads"}, {"writes"}, {"layout"}}};
  for (size_t number = 0; number < plan.steps.size(); ++number) {
    const Plan::Step& step = plan.steps[number];
    const Assignment& assignment = plan.outline.assignments[number];
    std::vector<std::string> reads(step.inputs.size());
    std::ranges::transform(step.inputs, reads.begin(),
                           [](const Plan::Location& input) { return name_of(input); });
    for (const size_t constant : constants_of(step, plan)) {
      reads.push_back(fmt::format("c{}", constant));
    }
    const Layout* layout = assignment.output_layout();
    table.rows.push_back(
        {std::to_string(number), assignment.task.name, fmt::format("kernel{}", step.function),
         join(reads, " "), name_of(step.output),
         layout == nullptr
             ? (plan.outline.flipped.contains(assignment.task.output) ? "dense, sign flipped"
                                                                      : "dense")
             : fmt::format("{}, strides {}", to_string(layout->shape),
                           fmt::join(layout->strides, " "))});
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
                            is_inside ? std::to_string(buffer.offset) : "-",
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
  constexpr std::array names{"input", "output", "tensor", "scratch"};
  return names[static_cast<size_t>(kind)];
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (const Table& table : {step_table(plan), buffer_table(plan), constant_table(plan)}) {
    text += table.rows.empty() ? "" : to_string(table) + "\n";
  }
  return text + fmt::format("{} of {}, {} of weights, {} of workspace\n",
                            format_count(std::ssize(plan.steps), "step"),
                            format_count(std::ssize(plan.functions), "kernel"),
                            format_bytes(plan.weights().size()),
                            format_bytes(plan.workspace_bytes));
}

}  // namespace whet
