// Between a dense tensor and the memory that holds it in a layout.
#pragma once

#include "whet/lower/interface.h"
#include "whet/support/deadline.h"
#include "whet/support/tensor.h"

namespace whet {

/// A flat tensor of the layout's span, with zeros in the gaps.
Tensor lay_out(const Tensor& dense, const Layout& layout, const Deadline& deadline = {});

/// The reverse, in the layout's shape.
Tensor gather(const Tensor& laid_out, const Layout& layout);

/// A Bool for each element of the layout's span: whether it is in a gap.
Tensor gaps_of(const Layout& layout, const Deadline& deadline = {});

}  // namespace whet
