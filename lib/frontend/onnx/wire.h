// Parses ONNX's protobuf, and leaves the weights where they are in the file.
#pragma once

#include <list>
#include <map>
#include <optional>

#include <onnx/onnx_pb.h>

#include "whet/support/bytes.h"

namespace whet::onnx {

/// What is read of a file beside its messages.
struct Beside {
  std::map<const ::onnx::TensorProto*, Bytes> raw_data;  ///< Slices of the file.
  std::map<const void*, std::string> overloads;          ///< Of nodes and functions.
  std::map<const ::onnx::FunctionProto*, std::list<::onnx::AttributeProto>> defaults;
};

/// Fills `model` as its own parser would, but for what is returned. Returns nothing if the file is
/// corrupt. Its size must fit in an int. Throws UserError for subgraphs that nest too deeply.
std::optional<Beside> parse_around_raw_data(const Bytes& file, ::onnx::ModelProto& model);

}  // namespace whet::onnx
