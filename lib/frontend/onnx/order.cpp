#include <algorithm>
#include <set>
#include <unordered_map>

#include "onnx/model.h"
#include "whet/support/error.h"

namespace whet::onnx {
namespace {

class Sorter {
 public:
  explicit Sorter(const Model& model) : model_(model), states_(model.nodes.size()) {
    for (const auto& [name, tensor] : model.initializers) {
      define(name, {});
    }
    for (const Port& input : model.inputs) {
      define(input.name, {.is_input = true});
    }
    for (const std::string& name : model.captured) {
      define(name, {.is_input = true});
    }
    for (size_t node = 0; node < model.nodes.size(); ++node) {
      for (const std::string& name : model.nodes[node].outputs) {
        if (!name.empty()) {
          define(name, {.node = node});
        }
      }
    }
  }

  std::vector<Node> sorted() {
    for (const Port& output : model_.outputs) {
      need(in_context("an output", [&] { return source_of(output.name); }));
    }
    while (!unvisited_.empty()) {
      const size_t node = unvisited_.back();
      unvisited_.pop_back();
      in_context(model_.nodes[node].description(), [&] { link(node); });
    }
    std::vector<Node> nodes;
    while (!ready_.empty()) {
      const size_t node = ready_.extract(ready_.begin()).value().second;
      nodes.push_back(model_.nodes[node]);
      release_readers(node);
    }
    const auto stuck = std::ranges::find_if(states_, &State::waiting);
    if (stuck != states_.end()) {
      throw UserError("the graph has a cycle, at or before {}",
                      model_.nodes[stuck - states_.begin()].description());
    }
    return nodes;
  }

 private:
  struct Source {
    std::optional<size_t> node;
    bool is_input = false;
  };

  struct State {
    bool needed = false;
    bool varies = false;  ///< It depends on an input of the model.
    size_t waiting = 0;   ///< How many of its inputs are not yet computed.
    std::vector<size_t> readers;
  };

  void define(std::string_view name, const Source& source) {
    if (!sources_.emplace(name, source).second) {
      throw UserError("the name '{}' is defined twice", name);
    }
  }

  Source source_of(std::string_view name) const {
    const auto found = sources_.find(name);
    if (found == sources_.end()) {
      throw UserError("no node, input or initializer defines '{}'", name);
    }
    return found->second;
  }

  void need(const Source& source) {
    if (source.node && !std::exchange(states_[*source.node].needed, true)) {
      unvisited_.push_back(*source.node);
    }
  }

  void link(size_t node) {
    State& state = states_[node];
    for (const std::string& name : model_.nodes[node].inputs) {
      const Source source = name.empty() ? Source{} : source_of(name);
      need(source);
      state.varies = state.varies || source.is_input;
      if (source.node) {
        states_[*source.node].readers.push_back(node);
        ++state.waiting;
      }
    }
    if (state.waiting == 0) {
      ready_.emplace(state.varies, node);
    }
  }

  void release_readers(size_t node) {
    for (const size_t reader : states_[node].readers) {
      State& state = states_[reader];
      state.varies = state.varies || states_[node].varies;
      if (--state.waiting == 0) {
        ready_.emplace(state.varies, reader);
      }
    }
  }

  const Model& model_;
  std::unordered_map<std::string_view, Source> sources_;
  std::vector<State> states_;
  std::vector<size_t> unvisited_;
  std::set<std::pair<bool, size_t>> ready_;  ///< Constants first, then in the file's order.
};

}  // namespace

std::string Node::description() const {
  const std::string& label = name.empty() && !outputs.empty() ? outputs[0] : name;
  return fmt::format("{} '{}'", type, label);
}

std::vector<Node> ordered_nodes(const Model& model) {
  return Sorter(model).sorted();
}

}  // namespace whet::onnx
