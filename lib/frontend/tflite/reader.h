#pragma once

#include <string_view>

#include "whet/frontend/model.h"

namespace whet::tflite {

/// Whether the bytes start as a TFLite file does.
bool has_identifier(std::string_view bytes);

/// Reads the first subgraph. Nothing is read before the FlatBuffers verifier has passed it.
Graph read(std::string_view bytes, const SizeBindings& sizes);

}  // namespace whet::tflite
