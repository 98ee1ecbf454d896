#include "buffers.h"

#include <algorithm>

namespace whet {

using Kind = Plan::Buffer::Kind;

Buffers::Buffers(const Model& model, const Outline& outline) : outline_(outline) {
  add_ports(model.inputs, Kind::Input);
  add_ports(model.outputs, Kind::Output);
  for (const Task& task : model.tasks) {
    // Of the tasks for the classes of a size, that with the most room.
    const Task*& producer = producers_[task.output];
    if (producer == nullptr ||
        task.workload.output_type().bytes() > producer->workload.output_type().bytes()) {
      producer = &task;
    }
  }
}

void Buffers::add_ports(std::span<const Model::Port> ports, Kind kind) {
  const size_t last_step = std::max<size_t>(outline_.assignments.size(), 1) - 1;
  for (const Model::Port& port : ports) {
    numbers_.emplace(port.tensor, buffers_.size());
    buffers_.push_back({kind, port.name, port.tensor, {port.type.bytes(), 0, last_step}});
  }
}

Plan::Location Buffers::locate(TensorId tensor, size_t step) {
  const auto part = outline_.parts.find(tensor);
  if (part == outline_.parts.end()) {
    return {buffer_for(tensor, step)};
  }
  return {buffer_for(part->second.whole, step), part->second.offset};
}

size_t Buffers::buffer_for(TensorId tensor, size_t step) {
  const auto [entry, is_new] = numbers_.emplace(tensor, buffers_.size());
  if (is_new) {
    Plan::Buffer buffer{.kind = Kind::Tensor, .tensor = tensor, .lifetime = {.first = step}};
    // No task makes an empty tensor, though one may be handed it.
    if (const auto producer = producers_.find(tensor); producer != producers_.end()) {
      buffer.name = producer->second->name;
      buffer.lifetime.bytes = producer->second->workload.output_type().bytes();
    }
    buffers_.push_back(std::move(buffer));
  }
  size_t& last = buffers_[entry->second].lifetime.last;
  last = std::max(last, step);
  return entry->second;
}

size_t Buffers::add_scratch(const std::string& name, int64_t bytes, size_t step) {
  buffers_.push_back({.kind = Kind::Scratch, .name = name, .lifetime = {bytes, step, step}});
  return buffers_.size() - 1;
}

void Buffers::finish(Plan& plan) && {
  const std::span inside(std::ranges::find_if(buffers_, &Plan::Buffer::is_in_workspace),
                         buffers_.end());
  std::vector<Lifetime> lifetimes(inside.size());
  std::ranges::transform(inside, lifetimes.begin(), &Plan::Buffer::lifetime);
  const Workspace workspace = pack_workspace(lifetimes);
  for (size_t i = 0; i < inside.size(); ++i) {
    inside[i].offset = workspace.offsets[i];
  }
  plan.buffers = std::move(buffers_);
  plan.workspace_bytes = workspace.bytes;
}

}  // namespace whet
