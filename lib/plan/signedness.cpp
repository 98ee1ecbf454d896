#include "decisions.h"

namespace whet {
namespace {

/// The input whose products with constant bytes the task sums, if it does.
std::optional<TensorId> multiplied_input(const Workload& workload) {
  const Expr& term = workload.stages[workload.anchor()].body;
  const auto parameter = [&](const Expr& factor) -> const Parameter* {
    const Expr& read = factor->op == Op::Cast ? factor->operands[0] : factor;
    const auto number = static_cast<size_t>(read->access.tensor);
    return read->op == Op::Load && number < workload.parameters.size()
               ? &workload.parameters[number]
               : nullptr;
  };
  if (term->op != Op::Mul || term->type != DType::I32) {
    return std::nullopt;
  }
  const Parameter* input = parameter(term->operands[0]);
  const Parameter* weights = parameter(term->operands[1]);
  const bool suits = input != nullptr && weights != nullptr && !input->constant &&
                     weights->constant && weights->type.dtype == DType::I8;
  return suits ? std::optional(static_cast<TensorId>(input - workload.parameters.data()))
               : std::nullopt;
}

}  // namespace

void shift_signedness(Outline& outline, const Model& model, DType wanted) {
  const DType other = wanted == DType::U8 ? DType::I8 : DType::U8;
  for (const Assignment& assignment : outline.assignments) {
    const Workload& workload = assignment.task.workload;
    for (const auto& [parameter, tensor] : assignment.inputs()) {
      if (parameter == multiplied_input(workload) &&
          workload.parameters[static_cast<size_t>(parameter)].type.dtype == other) {
        outline.flipped.insert(tensor);
      }
    }
  }
  // The caller's tensors are as the model says. So are the flow's, and those that several kernels
  // write.
  for (const std::vector<Model::Port>* ports : {&model.inputs, &model.outputs}) {
    for (const Model::Port& port : *ports) {
      outline.flipped.erase(port.tensor);
    }
  }
  for (const std::set<TensorId>& tensors :
       {model.flow.tensors_taken(), model.flow.tensors_given()}) {
    std::erase_if(outline.flipped, [&](TensorId tensor) { return tensors.contains(tensor); });
  }
  for (const auto& [tensor, part] : outline.parts) {
    outline.flipped.erase(tensor);
    outline.flipped.erase(part.whole);
  }
  for (Assignment& assignment : outline.assignments) {
    std::map<TensorId, TensorId> tensors = assignment.inputs();
    tensors[assignment.output()] = assignment.task.output;
    for (const auto& [parameter, tensor] : tensors) {
      if (outline.flipped.contains(tensor)) {
        assignment.interface.flipped.insert(parameter);
      }
    }
  }
}

}  // namespace whet
