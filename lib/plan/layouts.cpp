#include "whet/plan/layouts.h"

#include <numeric>

#include "whet/support/rope.h"

namespace whet {
namespace {

/// Calls `visit` with each element's offset in the dense tensor, and in the layout.
template <typename Visit>
void for_each_element(const Layout& layout, const Deadline& deadline, Visit visit) {
  Shape point(layout.shape.size(), 0);
  for (int64_t dense = 0, count = element_count(layout.shape); dense < count; ++dense) {
    deadline.enforce_in_round(dense);
    visit(dense,
          std::inner_product(point.begin(), point.end(), layout.strides.begin(), int64_t{0}));
    next_point(point, layout.shape);
  }
}

}  // namespace

Tensor lay_out(const Tensor& dense, const Layout& layout, const Deadline& deadline) {
  const TensorType type{dense.dtype(), {layout.span()}};
  std::string bytes = zero_bytes(type.bytes(), deadline);
  for_each_element(layout, deadline, [&](int64_t from, int64_t to) {
    write_word(bytes.data(), type.dtype, to, dense.word(from));
  });
  return {type, std::move(bytes)};
}

Tensor gather(const Tensor& laid_out, const Layout& layout) {
  const TensorType type{laid_out.dtype(), layout.shape};
  const int64_t size = size_of(type.dtype);
  std::string bytes;
  bytes.reserve(type.bytes());
  // Bytes, not words: reading a Bool as a word would hide a wrong byte.
  for_each_element(layout, Deadline(), [&](int64_t /*to*/, int64_t from) {
    bytes += laid_out.bytes().substr(from * size, size);
  });
  return {type, std::move(bytes)};
}

std::string flipped(std::string_view bytes) {
  std::string result(bytes);
  for (char& byte : result) {
    byte = static_cast<char>(byte ^ top_bit_of_byte);
  }
  return result;
}

Tensor as_stored(const Tensor& values, TensorId tensor, const Interface& interface,
                 const Deadline& deadline) {
  if (interface.flipped.contains(tensor)) {
    return {values.type(), flipped(values.bytes())};
  }
  const auto layout = interface.layouts.find(tensor);
  return layout == interface.layouts.end() ? values : lay_out(values, layout->second, deadline);
}

Tensor as_meant(const Tensor& stored, TensorId tensor, const Interface& interface) {
  const auto layout = interface.layouts.find(tensor);
  return layout == interface.layouts.end() ? as_stored(stored, tensor, interface)
                                           : gather(stored, layout->second);
}

Tensor gaps_of(const Layout& layout, const Deadline& deadline) {
  std::string is_gap(layout.span(), '\1');
  for_each_element(layout, deadline,
                   [&](int64_t /*dense*/, int64_t place) { is_gap[place] = '\0'; });
  return {{DType::Bool, {layout.span()}}, std::move(is_gap)};
}

}  // namespace whet
