// TFLite's operators that select, that recur, and that compute in 16 bits, and its sparse tensors.
// Where a comment says "TensorFlow", the numbers are those of its 2.19 reference kernels.
#include <cmath>

#include <flatbuffers/flexbuffers.h>

#include "testing.h"
#include "tflite_reading.h"
#include "tflite_writer.h"

namespace whet {
namespace {

using namespace testing;
using enum format::Builtin;
using Type = format::ElementType;
using Words = std::vector<Word>;

/// A matrix of 3 rows of two 1x2 blocks, of which three hold 1 to 6.
std::string sparse_matrix(const std::vector<int32_t>& starts, const std::vector<uint8_t>& columns) {
  TfliteWriter writer;
  auto& builder = writer.builder;
  const std::vector levels{
      format::CreateSparseLevel(builder, false, 3),
      format::CreateSparseLevel(builder, true, 0, format::IndexList::Int32List,
                                format::CreateInt32ListDirect(builder, &starts).Union(),
                                format::IndexList::Uint8List,
                                format::CreateUint8ListDirect(builder, &columns).Union()),
      format::CreateSparseLevel(builder, false, 2)};
  const std::vector order{0, 1, 2};
  const std::vector blocked{1};
  const int32_t sparse =
      writer.tensor({.shape = {3, 4},
                     .data = bytes_of<float>({1, 2, 3, 4, 5, 6}),
                     .sparsity = format::CreateSparsityDirect(builder, &order, &blocked, &levels)});
  return writer.finish({}, {writer.result(DENSIFY, {sparse})});
}

TEST_CASE("A sparse tensor's blocks go to their places, if those make sense") {
  CHECK(evaluate(parse(sparse_matrix({0, 1, 1, 3}, {1, 0, 1})), {})[0] ==
        floats({3, 4}, {0, 0, 1, 2, 0, 0, 0, 0, 3, 4, 5, 6}));
  CHECK_THAT(refusal_of(sparse_matrix({0, 1, 1, 3}, {2, 0, 1})), contains("outside its dimension"));
  CHECK_THAT(refusal_of(sparse_matrix({0, 2, 1, 3}, {1, 0, 1})), contains("starts do not suit"));
  CHECK_THAT(refusal_of(sparse_matrix({0, 1, 1, 2}, {1, 0})), contains("4 values, but holds 6"));
}

TEST_CASE("Each sequence is reversed up to its own length") {
  TfliteWriter writer;
  const std::vector inputs{writer.tensor({.shape = {3, 3}}), writer.tensor({Type::INT32, {3}})};
  const int32_t output = writer.result(REVERSE_SEQUENCE, inputs, {},
                                       format::CreateReverseSequenceOptions(writer.builder, 1, 0));
  const Tensors given{floats({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}),
                      integers(DType::I32, {3}, {3, 0, 2})};
  CHECK(evaluate(parse(writer.finish(inputs, {output})), given)[0] ==
        floats({3, 3}, {3, 2, 1, 4, 5, 6, 8, 7, 9}));
}

TEST_CASE("Of equal values, TOPK_V2 takes the earlier first") {
  TfliteWriter writer;
  const int32_t input = writer.tensor({.shape = {6}});
  const std::vector outputs{writer.tensor({}), writer.tensor({Type::INT32})};
  writer.node(TOPK_V2, {input, writer.tensor({Type::INT32, {}, bytes_of<int32_t>({4})})}, outputs);
  CHECK(
      evaluate(parse(writer.finish({input}, outputs)), Tensors{floats({6}, {1, 3, 3, 1, 0, 3})}) ==
      Tensors{floats({4}, {3, 3, 3, 1}), integers(DType::I32, {4}, {1, 2, 5, 0})});
}

/// Finds up to 3 boxes around 4 anchors, of which the first two are the same.
std::string detector(bool by_class, float classes = 2) {
  const std::map<std::string, float> settings{{"max_detections", 3},
                                              {"max_classes_per_detection", 1},
                                              {"num_classes", classes},
                                              {"nms_score_threshold", 0.5},
                                              {"nms_iou_threshold", 0.5},
                                              {"y_scale", 4},
                                              {"x_scale", 8},
                                              {"h_scale", 1},
                                              {"w_scale", 1}};
  flexbuffers::Builder options;
  options.Map([&] {
    options.Bool("use_regular_nms", by_class);
    for (const auto& [name, value] : settings) {
      options.Float(name.c_str(), value);
    }
  });
  options.Finish();
  TfliteWriter writer;
  const int32_t codes = writer.tensor({.shape = {1, 4, 4}});
  const int32_t scores = writer.tensor({.shape = {1, 4, 3}});
  const int32_t anchors = writer.tensor(
      {Type::FLOAT32, {4, 4}, bytes_of<float>({1, 1, 2, 2, 1, 1, 2, 2, 5, 5, 2, 4, 9, 9, 2, 2})});
  const std::vector outputs{writer.tensor({}), writer.tensor({}), writer.tensor({}),
                            writer.tensor({})};
  writer.custom_node("TFLite_Detection_PostProcess", {codes, scores, anchors}, outputs,
                     options.GetBuffer());
  return writer.finish({codes, scores}, outputs);
}

TEST_CASE("Detections are decoded, and suppressed over all classes or within each") {
  // The second box overlaps the first, the third just reaches the threshold, and the last does not.
  const Tensors inputs{floats({1, 4, 4}, {0, 0, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0}),
                       floats({1, 4, 3}, {1, 0.875, 0, 1, 0.625, 0.75, 1, 0, 0.5, 1, 0.25, 0.25})};
  // From TensorFlow, which however leaves the places after the count unwritten.
  CHECK(evaluate(parse(detector(false)), inputs) ==
        Tensors{floats({1, 3, 4}, {0, 0, 2, 2, 5, 3, 7, 7, 0, 0, 0, 0}), floats({1, 3}, {0, 1, 0}),
                floats({1, 3}, {0.875, 0.5, 0}), floats({1}, {2})});
  CHECK(evaluate(parse(detector(true)), inputs) ==
        Tensors{floats({1, 3, 4}, {0, 0, 2, 2, 0, 0.25, 2, 2.25, 5, 3, 7, 7}),
                floats({1, 3}, {0, 1, 1}), floats({1, 3}, {0.875, 0.75, 0.5}), floats({1}, {3})});
  CHECK_THAT(refusal_of(detector(false, 0)), contains("'num_classes' is 0"));
  CHECK_THAT(refusal_of(detector(false, 5)), contains("do not suit one image and 5 classes"));
}

/// The floats that a quantized tensor stands for. Only int8 and int32 may have data.
TfliteTensor dequantized(const TfliteTensor& tensor) {
  const DType type = tensor.type == Type::INT8 ? DType::I8 : DType::I32;
  std::vector<float> values;
  for (int64_t place = 0; place < std::ssize(tensor.data) / size_of(type); ++place) {
    values.push_back(read_word(tensor.data.data(), type, place) * tensor.scales[0]);
  }
  return {.shape = tensor.shape, .data = bytes_of(values), .is_variable = tensor.is_variable};
}

/// Two cells, over two steps of two numbers.
std::string lstm(bool is_quantized) {
  TfliteWriter writer;
  const auto add = [&](const TfliteTensor& tensor) {
    return writer.tensor(is_quantized ? tensor : dequantized(tensor));
  };
  std::vector inputs{add({Type::INT8, {1, 2, 2}, "", {0x1p-6}, {3}})};
  for (int matrix = 0; matrix < 8; ++matrix) {
    std::string weights;
    for (int place = 4 * matrix; weights.size() < 4; ++place) {
      weights += static_cast<char>((place * 37 % 201) - 100);
    }
    inputs.push_back(add({Type::INT8, {2, 2}, weights, {0x1p-7}}));
  }
  inputs.insert(inputs.end(), 3, -1);  // No peepholes.
  for (const int32_t bias : {-2000, 1000, 4000, 7000}) {
    inputs.push_back(add({Type::INT32, {2}, bytes_of<int32_t>({bias, 700}), {0x1p-13}}));
  }
  inputs.insert(inputs.end(), 2, -1);  // No projection.
  inputs.push_back(add({Type::INT8, {1, 2}, "", {0x1p-8}, {-3}, 0, {}, /*is_variable=*/true}));
  inputs.push_back(add({Type::INT16, {1, 2}, "", {0x1p-11}, {0}, 0, {}, /*is_variable=*/true}));
  const TfliteTensor hidden{Type::INT8, {}, "", {0x1p-8}, {-3}};
  std::vector intermediates(4, writer.tensor({}));
  intermediates.push_back(add(hidden));
  const int32_t output = add(hidden);
  writer.node(
      UNIDIRECTIONAL_SEQUENCE_LSTM, inputs, {output},
      format::CreateUnidirectionalSequenceLSTMOptions(writer.builder, format::Activation::TANH),
      intermediates);
  return writer.finish({inputs[0]}, {output});
}

TEST_CASE("An LSTM goes on where its last call ended, as in TensorFlow") {
  const Shape shape{1, 2, 2};
  CHECK(stream(lstm(true), Tensors(2, integers(DType::I8, shape, {100, -50, -20, 77}))) ==
        Tensors{integers(DType::I8, shape, {6, 43, 44, -36}),
                integers(DType::I8, shape, {25, 33, 61, -41})});

  const Tensors outputs =
      stream(lstm(false), Tensors(2, floats(shape, {1.515625, -0.828125, -0.359375, 1.15625})));
  const std::array expected{0.033258, 0.178500, 0.184605, -0.127295,
                            0.110822, 0.141014, 0.248973, -0.147744};
  for (size_t place = 0; place < expected.size(); ++place) {
    CAPTURE(place);
    CHECK(std::abs(outputs[place / 4].number(place % 4) - expected[place]) < 2e-6);
  }
}

TEST_CASE("Operators on int16 give TensorFlow's integers") {
  TfliteWriter writer;
  const int32_t input = writer.tensor({Type::INT16, {2, 4}, "", {3e-4}});
  const int32_t weights = writer.tensor(
      {Type::INT8, {2, 4}, bytes_of<int8_t>({127, -127, 5, 90, -3, 44, -100, 17}), {0.01}});
  const int32_t bias =
      writer.tensor({Type::INT64, {2}, bytes_of<int64_t>({100000, -54321}), {3e-6}});
  const TfliteTensor fraction{Type::INT16, {}, "", {0x1p-15}};
  const std::vector results{
      writer.result(FULLY_CONNECTED, {input, weights, bias}, {Type::INT16, {}, "", {3.5e-4}}),
      writer.result(TANH, {input}, fraction), writer.result(LOGISTIC, {input}, fraction),
      writer.result(SOFTMAX, {input}, fraction, format::CreateSoftmaxOptions(writer.builder, 1))};
  const Tensors outputs = evaluate(
      parse(writer.finish({input}, results)),
      Tensors{integers(DType::I16, {2, 4}, {-32768, -9000, -1234, -1, 0, 777, 5000, 32767})});
  CHECK(outputs[0].words() == Words{-25070, -1960, 25504, 316});
  CHECK(outputs[1].words() == Words{-32767, -32473, -11605, -11, 0, 7502, 29660, 32767});
  CHECK(outputs[2].words() == Words{2, 2064, 13386, 16381, 16384, 18285, 26790, 32766});
  CHECK(outputs[3].words() == Words{1, 1253, 12876, 18639, 2, 2, 8, 32755});
}

}  // namespace
}  // namespace whet
