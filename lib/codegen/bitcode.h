#pragma once

#include "whet/support/embedded.h"

namespace whet {

/// The files of runtime/, compiled. Each is named FILE.BITS.bc, by the width of its pointers.
EmbeddedFiles embedded_bitcode();

}  // namespace whet
