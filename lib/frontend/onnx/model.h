// An ONNX file as plain values. Only decode.cpp and wire.cpp see the protobuf.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sizes.h"
#include "whet/graph/operators.h"

namespace whet::onnx {

/// Decodes a tensor, as a slice of the file where it can. Waiting until then keeps one that nothing
/// uses from costing memory, or from being an error.
using StoredTensor = std::function<Tensor()>;

struct Node {
  std::string name;
  std::string type;  ///< "Conv"; outside the standard's domain, as "com.microsoft.QGemm".
  /// An empty name is an optional one that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  std::map<std::string, StoredTensor, std::less<>> tensor_attributes;
  std::vector<std::string> other_attributes;  ///< Subgraphs, lists of texts and so on.

  /// As "Conv 'stem'", for messages.
  std::string description() const;
};

/// An input or output of the model.
struct Port {
  std::string name;
  /// ONNX's code for it. 0 is undeclared, and -1 is anything but a tensor.
  int64_t element_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct Model {
  int64_t opset = 0;  ///< The version of the standard's domain.
  std::vector<Node> nodes;
  std::map<std::string, StoredTensor> initializers;
  /// The initializers and Constant nodes that the file types as float16. They decode as float32.
  std::set<std::string> half_constants;
  /// The same initializers, which here decode as float16.
  std::map<std::string, StoredTensor> half_initializers;
  std::vector<Port> inputs;  ///< Those without an initializer.
  std::vector<Port> outputs;
};

/// External data is read from `folder` and below, and nowhere else.
Model decode_model(const Bytes& file, const std::filesystem::path& folder);

/// The type with one of ONNX's codes. Throws UserError if whet does not compute in it.
DType dtype_of(int64_t element_type);

/// The nodes that the outputs need, each after those that it reads. Those that depend on no input
/// come first, so that a node's constants are known to the nodes before it. Throws UserError for a
/// cycle, and for a name with no definition or with two.
std::vector<Node> ordered_nodes(const Model& model);

}  // namespace whet::onnx
