// Writes small TFLite files.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "schema_generated.h"
#include "whet/support/tensor.h"

namespace whet::testing {

namespace format = tflite::format;

struct TfliteTensor {
  format::ElementType type = format::ElementType::FLOAT32;
  std::vector<int32_t> shape;
  std::string data;
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int32_t axis = 0;
  std::vector<int32_t> open_shape;
};

template <typename Element>
std::string bytes_of(const std::vector<Element>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)};
}

class TfliteWriter {
 public:
  /// Where data goes if it is to follow the flatbuffer.
  static constexpr size_t trailer_offset = 4096;

  flatbuffers::FlatBufferBuilder builder;

  /// Tensor N is named "tN".
  int32_t tensor(const TfliteTensor& tensor, bool trailing = false) {
    const std::vector<uint8_t> data(tensor.data.begin(), tensor.data.end());
    buffers_.push_back(
        trailing ? format::CreateBuffer(builder, 0, trailer_offset + trailer_.size(), data.size())
                 : format::CreateBufferDirect(builder, &data));
    trailer_ += trailing ? tensor.data : "";
    const auto index = static_cast<int32_t>(tensors_.size());
    const auto quantization = format::CreateQuantizationDirect(builder, &tensor.scales,
                                                               &tensor.zero_points, 0, tensor.axis);
    tensors_.push_back(format::CreateTensorDirect(builder, &tensor.shape, tensor.type, index,
                                                  ("t" + std::to_string(index)).c_str(),
                                                  quantization, false, 0, &tensor.open_shape));
    return index;
  }

  int32_t integers(const std::vector<int32_t>& values, std::vector<int32_t> shape = {}) {
    if (shape.empty()) {
      shape.push_back(static_cast<int32_t>(values.size()));
    }
    return tensor({format::ElementType::INT32, shape, bytes_of(values)});
  }

  /// Writes only the short code where that suffices, as old converters did.
  template <typename Options = format::AddOptions>
  void node(format::Builtin builtin, const std::vector<int32_t>& inputs,
            const std::vector<int32_t>& outputs, flatbuffers::Offset<Options> options = 0) {
    const auto code = static_cast<int8_t>(std::min(static_cast<int>(builtin), 127));
    codes_.push_back(format::CreateOperatorCodeDirect(
        builder, code, "Mine", code == 127 ? builtin : format::Builtin::ADD));
    operators_.push_back(format::CreateOperatorDirect(
        builder, codes_.size() - 1, &inputs, &outputs,
        options.IsNull() ? format::Options::NONE : format::OptionsTraits<Options>::enum_value,
        options.Union()));
  }

  std::string finish(const std::vector<int32_t>& inputs, const std::vector<int32_t>& outputs) {
    const std::vector subgraphs = {
        format::CreateSubgraphDirect(builder, &tensors_, &inputs, &outputs, &operators_)};
    FinishModelBuffer(builder,
                      format::CreateModelDirect(builder, 3, &codes_, &subgraphs, &buffers_));
    std::string file(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
    if (!trailer_.empty()) {
      file.resize(trailer_offset);
    }
    return file + trailer_;
  }

 private:
  std::vector<flatbuffers::Offset<format::Buffer>> buffers_;
  std::vector<flatbuffers::Offset<format::Tensor>> tensors_;
  std::vector<flatbuffers::Offset<format::OperatorCode>> codes_;
  std::vector<flatbuffers::Offset<format::Operator>> operators_;
  std::string trailer_;
};

}  // namespace whet::testing
