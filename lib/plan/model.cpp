#include "whet/plan/model.h"

#include <algorithm>
#include <map>

#include "whet/support/error.h"
#include "whet/support/mapping.h"
#include "whet/support/text.h"

namespace whet {
namespace {

std::vector<Model::Port> ports_of(const std::vector<Graph::Port>& ports) {
  std::vector<Model::Port> own;
  own.reserve(ports.size());
  for (const auto& [name, value] : ports) {
    own.push_back({name, value.type, value.quantization, value.tensor});
  }
  return own;
}

}  // namespace

Model::Model(const Graph& graph)
    : inputs(ports_of(graph.inputs())),
      outputs(ports_of(graph.outputs())),
      tasks(extract_tasks(graph)) {}

int64_t Model::constant_bytes() const {
  int64_t bytes = 0;
  for (const Task& task : tasks) {
    bytes += whet::constant_bytes(task);
  }
  return bytes;
}

std::vector<Task> select_tasks(std::vector<Task> tasks, std::span<const std::string> names) {
  std::vector<std::string> known(tasks.size());
  std::ranges::transform(tasks, known.begin(), &Task::name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw UserError("the model has no task '{}'{}\n  'whet tasks MODEL' lists them", name,
                      suggestion(name, known));
    }
  }
  std::erase_if(tasks, [&](const Task& task) {
    return !names.empty() && std::ranges::count(names, task.name) == 0;
  });
  return tasks;
}

Model detached_from_files(Model model) {
  // The originals are kept, so that their files are still watched and no address is used twice.
  const std::vector<Task> originals = model.tasks;
  std::map<std::pair<const char*, size_t>, Bytes> copies;
  for (Task& task : model.tasks) {
    for (Tensor& constant : task.constants) {
      const std::string_view bytes = constant.bytes();
      const auto [copy, is_new] = copies.try_emplace({bytes.data(), bytes.size()});
      if (is_new) {
        copy->second = Bytes(std::string(bytes));
      }
      constant = Tensor(constant.type(), copy->second);
    }
  }
  require_unchanged_mappings();
  return model;
}

void page_out_constants(const Task& task) {
  for (const Tensor& constant : task.constants) {
    constant.shared_bytes().page_out();
  }
}

}  // namespace whet
