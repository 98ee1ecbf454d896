#include "tflite/reader.h"

#include <algorithm>

#include "model_limits.h"
#include "sizes.h"
#include "tflite/node.h"
#include "unsupported.h"

namespace whet::tflite {
namespace {

const Translations& translations() {
  static const Translations all = [] {
    Translations table = arithmetic_translations();
    table.merge(layer_translations());
    table.merge(movement_translations());
    return table;
  }();
  return all;
}

const format::Model& verified(std::string_view bytes) {
  // What lies beyond the first 2 GB is buffers, which are checked where they are read.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!format::VerifyModelBuffer(verifier)) {
    throw UserError("the TFLite file is truncated or corrupt\n  download or convert it again");
  }
  const format::Model& model = *format::GetModel(bytes.data());
  if (model.version() != 3) {
    throw UserError("the TFLite format version is {}, but only 3 is known", model.version());
  }
  return model;
}

format::Builtin builtin_of(const format::OperatorCode& code) {
  return std::max(code.builtin(), static_cast<format::Builtin>(code.short_builtin()));
}

std::string name_of(const format::OperatorCode& code) {
  const format::Builtin builtin = builtin_of(code);
  if (builtin == format::Builtin::CUSTOM) {
    return "custom " + GetString(code.custom_name());
  }
  const std::string name = EnumNameBuiltin(builtin);
  return name.empty() ? fmt::format("builtin {}", static_cast<int>(builtin)) : name;
}

class Reader {
 public:
  explicit Reader(const Bytes& file)
      : model_(verified(file.view())),
        subgraph_(element_of(model_.subgraphs(), 0, "subgraph")),
        operator_count_(VectorLength(subgraph_.operators())),
        tensors_(graph_, file, model_, subgraph_) {}

  Graph read(const SizeBindings& sizes) && {
    check_limit(operator_count_, max_nodes, "operators");
    check_support();
    add_inputs(sizes);
    for (int64_t index = 0; index < operator_count_; ++index) {
      in_context(place_of(index), [&] { add_operator(index); });
    }
    for (const int64_t index : integers_of(subgraph_.outputs())) {
      graph_.output(tensors_.name(index), tensors_.value(index));
    }
    return std::move(graph_);
  }

 private:
  const format::Operator& operator_at(int64_t index) const {
    return element_of(subgraph_.operators(), index, "operator");
  }

  const format::OperatorCode& code_at(int64_t index) const {
    return element_of(model_.codes(), operator_at(index).code(), "operator code");
  }

  std::string place_of(int64_t index) const {
    const Integers outputs = integers_of(operator_at(index).outputs());
    return fmt::format("node {} ({}{})", index, name_of(code_at(index)),
                       outputs.empty() ? "" : ", '" + tensors_.name(outputs[0]) + "'");
  }

  void check_support() const {
    std::map<std::string, int64_t> missing;
    for (int64_t index = 0; index < operator_count_; ++index) {
      if (!translations().contains(builtin_of(code_at(index)))) {
        ++missing[name_of(code_at(index))];
      }
    }
    refuse_unsupported(missing, "docs/models.md");
  }

  DeclaredInput declared_input(int64_t index, const SizeBindings& sizes) const {
    const format::Tensor& tensor = tensors_.declaration(index);
    const Shape open_shape = integers_of(tensor.open_shape());
    DeclaredInput input{.name = tensors_.name(index)};
    // TFLite lets any input be resized, and old converters marked no size as open.
    const bool resized = open_shape.empty() && sizes.shapes.contains(input.name);
    for (const int64_t size : open_shape.empty() ? integers_of(tensor.shape()) : open_shape) {
      input.dimensions.push_back(resized || size == -1 ? Dimension{} : Dimension{size});
    }
    return input;
  }

  void add_inputs(const SizeBindings& sizes) {
    const Integers indices = integers_of(subgraph_.inputs());
    check_limit(indices.size(), max_ports, "inputs");
    check_limit(VectorLength(subgraph_.outputs()), max_ports, "outputs");
    std::vector<DeclaredInput> declared;
    for (const int64_t index : indices) {
      declared.push_back(declared_input(index, sizes));
    }
    const std::vector<Sizes> shapes = bind_sizes(declared, sizes, graph_.size_table());
    for (size_t place = 0; place < indices.size(); ++place) {
      const int64_t index = indices[place];
      tensors_.define(index, graph_.input(declared[place].name, tensors_.dtype(index),
                                          shapes[place], tensors_.quantization(index)));
    }
  }

  void add_operator(int64_t index) {
    const Node node(graph_, tensors_, operator_at(index));
    const Values results = translations().at(builtin_of(code_at(index)))(node);
    if (results.size() != node.outputs().size()) {
      throw UserError("it has {} results, but lists {} outputs", results.size(),
                      node.outputs().size());
    }
    for (size_t place = 0; place < results.size(); ++place) {
      tensors_.define(node.outputs()[place], results[place]);
    }
  }

  const format::Model& model_;
  const format::Subgraph& subgraph_;
  int64_t operator_count_;
  Graph graph_;
  Tensors tensors_;
};

}  // namespace

bool has_identifier(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == format::ModelIdentifier();
}

Graph read(const Bytes& file, const SizeBindings& sizes) {
  ensure(reinterpret_cast<uintptr_t>(file.view().data()) % alignof(uint64_t) == 0,
         "a TFLite file is not aligned in memory");
  return Reader(file).read(sizes);
}

}  // namespace whet::tflite
