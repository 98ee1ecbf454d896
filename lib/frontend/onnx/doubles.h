// Exporters compute scales and sizes in float64, though no data ever has that type. Such constants
// are worked out here in double, since a size that is rounded from them must come out the same.
#pragma once

#include "onnx/rules.h"

namespace whet::onnx {

/// Whether the node takes or gives float64.
bool involves_doubles(const Site& site);

/// In place of translate(). A result of float64 is float32 to all but this file. Throws UserError
/// if it would depend on data.
Results translate_doubles(const Site& site);

}  // namespace whet::onnx
