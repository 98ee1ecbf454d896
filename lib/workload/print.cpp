#include "whet/workload/print.h"

#include <cmath>
#include <map>
#include <unordered_map>

#include "whet/support/error.h"
#include "whet/support/text.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

std::string literal_text(DType type, Word word) {
  if (!is_float(type)) {
    return fmt::format("{}({})", name_of(type), word);
  }
  // Nine digits tell any two floats apart. NaNs differ between machines, and are all one here.
  const float value = float_of(word, type);
  return std::isnan(value) ? fmt::format("{}(nan)", name_of(type))
                           : fmt::format("{}({:.9g})", name_of(type), value);
}

class Printer {
 public:
  Printer(const VarNamer& variable, const std::function<std::string(TensorId)>& tensor)
      : variable_(variable), tensor_(tensor) {}

  /// One node, given the texts of its children.
  std::string text_of(const Node& node, const std::vector<std::string>& parts) const {
    switch (node.op) {
      case Op::Literal: return literal_text(node.type, node.literal);
      case Op::Position: return fmt::format("position({})", to_string(node.position, variable_));
      case Op::Load: return text_of(node.access, parts);
      case Op::Accumulator: return "accumulator";
      case Op::Cast:
      case Op::Saturate:
      case Op::Bitcast:
        return fmt::format("{}.{}({})", name_of(node.op), name_of(node.type), parts[0]);
      default: return fmt::format("{}({})", name_of(node.op), join(parts, ", "));
    }
  }

 private:
  std::string text_of(const Access& access, const std::vector<std::string>& parts) const {
    auto part = parts.begin();
    std::vector<std::string> subscripts;
    for (const Subscript& subscript : access.subscripts) {
      std::string text = to_string(subscript.index, variable_);
      if (subscript.offset) {
        text += fmt::format(" + {{{}}}", *part++);
      }
      if (access.subscripts.size() > 1) {
        text += fmt::format(" of {}", to_string(subscript.length()));
      }
      subscripts.push_back(std::move(text));
    }
    return fmt::format("{}[{}{}]", tensor_(access.tensor), join(subscripts, ", "),
                       access.fill ? " else " + *part : "");
  }

  const VarNamer& variable_;
  const std::function<std::string(TensorId)>& tensor_;
};

/// A node that stands for all those equal to it.
struct Distinct {
  Expr node;
  std::vector<size_t> children;
  int uses = 0;
};

std::vector<Distinct> distinct_nodes(const Expr& expr, const Printer& printer) {
  std::vector<Distinct> nodes;
  std::map<std::string, size_t> by_text;
  std::unordered_map<const Node*, size_t> numbers;
  for (const Expr& node : post_order(expr)) {
    Distinct candidate{node};
    std::vector<std::string> parts;
    for (const Expr& child : children(node)) {
      candidate.children.push_back(numbers.at(child.identity()));
      parts.push_back(fmt::format("#{}", candidate.children.back()));
    }
    const auto [place, is_new] = by_text.emplace(printer.text_of(*node, parts), nodes.size());
    numbers.emplace(node.identity(), place->second);
    if (is_new) {
      for (const size_t child : candidate.children) {
        ++nodes[child].uses;
      }
      nodes.push_back(std::move(candidate));
    }
  }
  return nodes;
}

}  // namespace

ExprText print(const Expr& expr, const VarNamer& variable,
               const std::function<std::string(TensorId)>& tensor) {
  const Printer printer(variable, tensor);
  ExprText result;
  std::vector<std::string> texts;
  for (const Distinct& distinct : distinct_nodes(expr, printer)) {
    std::vector<std::string> parts;
    parts.reserve(distinct.children.size());
    for (const size_t child : distinct.children) {
      parts.push_back(texts[child]);
    }
    texts.push_back(printer.text_of(*distinct.node, parts));
    if (distinct.uses > 1 && !parts.empty()) {
      const std::string name = fmt::format("t{}", result.definitions.size());
      result.definitions.push_back(fmt::format("{} = {}", name, texts.back()));
      texts.back() = name;
    }
  }
  result.value = texts.back();
  return result;
}

}  // namespace whet
