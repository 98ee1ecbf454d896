// Where a model's weights are kept once it is read.
#include <climits>
#include <fstream>
#include <thread>

#include <sys/stat.h>

#include "onnx_text.h"
#include "tflite_writer.h"
#include "whet/support/mapping.h"
#include "whet/support/random.h"

namespace whet::onnx_text {
namespace {

namespace fs = std::filesystem;

/// A matrix that is large enough for its file to be mapped.
constexpr int64_t side = 128;

Tensor matrix(DType dtype = DType::F32) {
  Random random(1);
  std::vector<Word> words(side * side);
  for (Word& word : words) {
    word = word_of(static_cast<float>(random.fraction()), dtype);
  }
  return Tensor::of_words({dtype, {side, side}}, words);
}

void store(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(tensor.dtype() == DType::F16 ? onnx::TensorProto::FLOAT16
                                                   : onnx::TensorProto::FLOAT);
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  proto.set_raw_data(std::string(tensor.bytes()));
}

/// A model from a row x to a row y, whose nodes may read the initializer w.
onnx::ModelProto model_with(const Tensor& weights, const std::string& nodes = "y = MatMul(x, w)") {
  onnx::ModelProto model =
      model_of(fmt::format("({0}[1, {1}] x) => ({0}[1, {1}] y) {{ {2} }}",
                           weights.dtype() == DType::F16 ? "float16" : "float", side, nodes));
  onnx::TensorProto& initializer = *model.mutable_graph()->add_initializer();
  initializer.set_name("w");
  store(weights, initializer);
  return model;
}

/// The same model with a Constant node for its initializer.
onnx::ModelProto with_constant_node(onnx::ModelProto model) {
  onnx::NodeProto& node = *model.mutable_graph()->add_node();
  node.set_op_type("Constant");
  node.add_output("w");
  onnx::AttributeProto& value = *node.add_attribute();
  value.set_name("value");
  value.set_type(onnx::AttributeProto::TENSOR);
  *value.mutable_t() = model.graph().initializer(0);
  model.mutable_graph()->clear_initializer();
  return model;
}

Hash exact_hash(const Graph& graph) {
  return extract_tasks(graph).at(0).key.exact;
}

/// Whether the first task's weights are the very bytes that hold `weights` in `file`: they then
/// change with the file.
bool shares_weights(const fs::path& model, const fs::path& file, const Tensor& weights) {
  const Tensor held = extract_tasks(read_model(model)).at(0).constants.at(0);
  REQUIRE(held.bytes() == weights.bytes());
  const auto start = static_cast<std::streamoff>(read_file(file).find(weights.bytes()));
  std::fstream(file).seekp(start).write("new", 3);
  return held.bytes().starts_with("new");
}

bool shares_weights(const std::string& content, const Tensor& weights) {
  const TemporaryFolder folder;
  write_file(folder / "model", content);
  return shares_weights(folder / "model", folder / "model", weights);
}

TEST_CASE("ONNX: raw weights stay in the file") {
  const Tensor weights = matrix();
  CHECK(shares_weights(model_with(weights).SerializeAsString(), weights));
  CHECK(shares_weights(with_constant_node(model_with(weights)).SerializeAsString(), weights));
  for (const char* nodes : {"y = Gemm(x, w)", "y = Gemm<transB = 1>(x, w)",
                            "same = Cast<to = 1>(w)  y = MatMul(x, same)"}) {
    CAPTURE(nodes);
    CHECK(shares_weights(model_with(weights, nodes).SerializeAsString(), weights));
  }
  const Tensor halves = matrix(DType::F16);
  CHECK(shares_weights(model_with(halves).SerializeAsString(), halves));
}

TEST_CASE("ONNX: float16 weights make the same task whether or not they are widened on the way") {
  const Tensor halves = matrix(DType::F16);
  std::vector<Word> words = halves.words();
  words.back() = word_of(NAN, DType::F16);
  for (const Tensor& weights : {halves, Tensor::of_words(halves.type(), words)}) {
    for (const char* nodes :
         {"y = MatMul(x, w)", "y = Gemm<alpha = 2.0>(x, w)",
          "third = Constant<value_float = 0.3>()  sums = Gemm(x, w)  y = Mul(sums, third)"}) {
      CAPTURE(nodes);
      const onnx::ModelProto model = model_with(weights, nodes);
      CHECK(exact_hash(graph_of(model)) == exact_hash(graph_of(with_constant_node(model))));
    }
  }
}

TEST_CASE("ONNX: external weights stay in their file, at any offset") {
  const TemporaryFolder folder;
  const Tensor weights = matrix();
  onnx::ModelProto model = model_with(weights);
  onnx::TensorProto& initializer = *model.mutable_graph()->mutable_initializer(0);
  initializer.clear_raw_data();
  initializer.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", "data"), {"offset", "3"}}) {
    onnx::StringStringEntryProto& entry = *initializer.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  write_file(folder / "model", model.SerializeAsString());
  write_file(folder / "data", "odd" + std::string(weights.bytes()));
  CHECK(shares_weights(folder / "model", folder / "data", weights));
}

TEST_CASE("TFLite: weights stay in the file, inside the flatbuffer or after it") {
  const Tensor weights = matrix();
  for (const bool trailing : {false, true}) {
    testing::TfliteWriter writer;
    const int32_t input = writer.tensor({.shape = {1, side}});
    const int32_t output = writer.tensor({});
    const int32_t stored =
        writer.tensor({.shape = {side, side}, .data = std::string(weights.bytes())}, trailing);
    writer.node(tflite::format::Builtin::FULLY_CONNECTED, {input, stored, -1}, {output});
    CHECK(shares_weights(writer.finish({input}, {output}), weights));
  }
}

TEST_CASE("A model that comes through a pipe is the same model") {
  const TemporaryFolder folder;
  const std::string content = model_with(matrix()).SerializeAsString();
  write_file(folder / "file", content);
  REQUIRE(::mkfifo((folder / "pipe").c_str(), S_IRUSR | S_IWUSR) == 0);
  const std::jthread writer([&] { std::ofstream(folder / "pipe") << content; });
  CHECK(exact_hash(read_model(folder / "pipe")) == exact_hash(read_model(folder / "file")));
}

TEST_CASE("A model's file is watched for as long as its tasks live") {
  const TemporaryFolder folder;
  write_file(folder / "model.onnx", model_with(matrix()).SerializeAsString());
  std::vector<Task> tasks = extract_tasks(read_model(folder / "model.onnx"));
  std::ofstream(folder / "model.onnx") << "exported again";
  CHECK_THROWS_WITH(require_unchanged_mappings(), contains("model.onnx: the file was changed"));
  tasks.clear();
  CHECK_NOTHROW(require_unchanged_mappings());
}

TEST_CASE("ONNX: a message in two parts is merged, as protobuf defines") {
  const onnx::ModelProto whole = model_with(matrix());
  onnx::ModelProto first = whole;
  onnx::ModelProto second;
  second.mutable_graph()->mutable_initializer()->Swap(first.mutable_graph()->mutable_initializer());
  CHECK(exact_hash(parse_model(first.SerializeAsString() + second.SerializeAsString(), {})) ==
        exact_hash(graph_of(whole)));
}

TEST_CASE("ONNX: a file with raw weights is corrupt exactly where protobuf finds it so") {
  const onnx::ModelProto model = model_with(Tensor::of_floats({1}, {{2}}), "y = Mul(x, w)");
  const auto is_called_corrupt = [](const std::string& content) {
    try {
      parse_model(content, {});
    } catch (const UserError& error) {
      return std::string_view(error.what()).starts_with("the ONNX file is truncated or corrupt");
    }
    return false;
  };
  const auto check = [&](const std::string& content) {
    onnx::ModelProto parsed;
    const bool is_sound = parsed.ParseFromString(content) && !parsed.graph().output().empty() &&
                          !parsed.opset_import().empty();
    REQUIRE(is_called_corrupt(content) == !is_sound);
  };
  for (const std::string& content :
       {model.SerializeAsString(), with_constant_node(model).SerializeAsString()}) {
    // The first byte says that the file is ONNX at all.
    for (size_t place = 1; place < content.size(); ++place) {
      CAPTURE(place);
      check(content.substr(0, place));
      for (int bit = 0; bit < CHAR_BIT; ++bit) {
        std::string damaged = content;
        damaged[place] = static_cast<char>(damaged[place] ^ (1 << bit));
        check(damaged);
      }
    }
  }
}

}  // namespace
}  // namespace whet::onnx_text
