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

/// The bytes, each with its top bit flipped.
std::string flipped(std::string_view bytes);

/// An input or the output of a kernel, by its number in the workload, as that has it in memory.
Tensor as_stored(const Tensor& values, TensorId tensor, const Interface& interface,
                 const Deadline& deadline = {});
/// The reverse.
Tensor as_meant(const Tensor& stored, TensorId tensor, const Interface& interface);

/// A Bool for each element of the layout's span: whether it is in a gap.
Tensor gaps_of(const Layout& layout, const Deadline& deadline = {});

}  // namespace whet
