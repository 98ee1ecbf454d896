// Parses ONNX's protobuf, and leaves the weights where they are in the file.
#pragma once

#include <map>
#include <optional>

#include <onnx/onnx_pb.h>

#include "whet/support/bytes.h"

namespace whet::onnx {

using RawData = std::map<const ::onnx::TensorProto*, Bytes>;

/// Fills `model` as its own parser would, but for the raw_data of the graph's initializers and of
/// its nodes' tensor attributes, which is returned as slices of `file`. Returns nothing if the file
/// is corrupt. Its size must fit in an int.
std::optional<RawData> parse_around_raw_data(const Bytes& file, ::onnx::ModelProto& model);

}  // namespace whet::onnx
