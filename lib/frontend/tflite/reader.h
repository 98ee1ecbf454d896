#pragma once

#include <string_view>

#include "whet/frontend/model.h"

namespace whet::tflite {

/// Whether the bytes start as a TFLite file does.
bool has_identifier(std::string_view bytes);

/// Reads the first subgraph. Nothing is read before the FlatBuffers verifier has passed it.
/// `file` is aligned to 8 bytes.
Graph read(const Bytes& file, const SizeBindings& sizes);

}  // namespace whet::tflite
