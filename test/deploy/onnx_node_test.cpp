// ONNX's own tests of single operators: each passes or is refused, and none is wrong.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <regex>
#include <set>

#include <onnx/onnx_pb.h>

#include "libraries.h"
#include "machines.h"
#include "testing.h"
#include "whet/deploy/execute.h"
#include "whet/frontend/model.h"
#include "whet/support/file.h"

namespace whet {
namespace {

namespace fs = std::filesystem;

using Runner = std::function<std::vector<Tensor>(const Graph&, std::span<const Tensor>)>;

template <typename Message>
Message read_message(const fs::path& path) {
  Message message;
  ensure(message.ParseFromString(read_file(path)), "the test data is corrupt");
  return message;
}

std::vector<onnx::TensorProto> read_tensors(const fs::path& folder, std::string_view kind) {
  std::vector<onnx::TensorProto> tensors;
  const auto next = [&] { return folder / fmt::format("{}_{}.pb", kind, tensors.size()); };
  while (fs::exists(next())) {
    tensors.push_back(read_message<onnx::TensorProto>(next()));
  }
  return tensors;
}

Tensor tensor_of(const onnx::TensorProto& proto) {
  const std::map<int, DType> types = {
      {onnx::TensorProto::BOOL, DType::Bool},  {onnx::TensorProto::INT8, DType::I8},
      {onnx::TensorProto::UINT8, DType::U8},   {onnx::TensorProto::INT16, DType::I16},
      {onnx::TensorProto::INT32, DType::I32},  {onnx::TensorProto::INT64, DType::I64},
      {onnx::TensorProto::UINT16, DType::U16}, {onnx::TensorProto::UINT32, DType::U32},
      {onnx::TensorProto::UINT64, DType::U64}, {onnx::TensorProto::FLOAT, DType::F32},
      {onnx::TensorProto::FLOAT16, DType::F16}};
  return {{types.at(proto.data_type()), {proto.dims().begin(), proto.dims().end()}},
          proto.raw_data()};
}

/// Reads the model, making a constant of each input that the reader says it must know. `inputs`
/// keeps the others. Throws UserError if the model is refused for any other reason.
Graph read_binding_constants(onnx::ModelProto model, std::vector<onnx::TensorProto>& inputs) {
  static const std::regex demand("must be known when compiling.* input '([^']*)'");
  while (true) {
    try {
      return parse_model(model.SerializeAsString(), {});
    } catch (const UserError& error) {
      std::cmatch found;
      if (!std::regex_search(error.what(), found, demand)) {
        throw;
      }
      const auto input = std::ranges::find(inputs, found.str(1), &onnx::TensorProto::name);
      ensure(input != inputs.end(), "the reader asks for an input that is not there");
      *model.mutable_graph()->add_initializer() = *input;
      inputs.erase(input);
    }
  }
}

/// By the tolerances of ONNX's own runner.
bool agrees(const Tensor& actual, const Tensor& expected) {
  if (actual.type() != expected.type() || actual.dtype() != DType::F32) {
    return actual == expected;
  }
  for (int64_t offset = 0; offset < actual.size(); ++offset) {
    const double got = actual.number(offset);
    const double wanted = expected.number(offset);
    const bool same = got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!same && !(std::abs(got - wanted) <= 1e-7 + (1e-3 * std::abs(wanted)))) {
      return false;
    }
  }
  return true;
}

/// Whether the case ran, rather than being refused.
bool check_case(const fs::path& folder, const Runner& run) {
  const auto model = read_message<onnx::ModelProto>(folder / "model.onnx");
  const bool takes_tensors = std::ranges::all_of(
      model.graph().input(), [](const auto& input) { return input.type().has_tensor_type(); });
  std::vector<onnx::TensorProto> given;
  if (takes_tensors) {
    given = read_tensors(folder / "test_data_set_0", "input");
  }
  std::optional<Graph> graph;
  try {
    graph = read_binding_constants(model, given);
  } catch (const UserError&) {
    return false;
  }
  std::vector<Tensor> inputs;
  std::ranges::transform(given, std::back_inserter(inputs), tensor_of);
  const std::vector<Tensor> outputs = run(*graph, inputs);
  const std::vector<onnx::TensorProto> expected =
      read_tensors(folder / "test_data_set_0", "output");
  CHECK(std::ranges::equal(outputs, expected, agrees, {}, tensor_of));
  return true;
}

int count_passes(const char* suite, const Runner& run) {
  const fs::directory_iterator listing(fs::path(WHET_ONNX_TEST_DATA) / suite);
  int passed = 0;
  for (const fs::path& folder : std::set<fs::path>(begin(listing), end(listing))) {
    INFO(folder.filename().string());
    CHECK_NOTHROW(passed += check_case(folder, run) ? 1 : 0);
  }
  return passed;
}

TEST_CASE("ONNX's node tests pass in the evaluator, or are refused") {
  const Runner run = [](const Graph& graph, std::span<const Tensor> inputs) {
    return evaluate(graph, inputs);
  };
  CHECK(count_passes("node", run) >= 714);
  CHECK(count_passes("pytorch-converted", run) >= 69);
  CHECK(count_passes("pytorch-operator", run) >= 28);
}

TEST_CASE("ONNX's node tests pass compiled, or are refused") {
  testing::Machine machine;
  const Runner run = [&](const Graph& graph, std::span<const Tensor> inputs) {
    return testing::run_model(Model(graph), {Database(), machine.target}, machine.worker,
                              {{inputs.begin(), inputs.end()}});
  };
  CHECK(count_passes("node", run) >= 714);
  CHECK(count_passes("pytorch-converted", run) >= 69);
  CHECK(count_passes("pytorch-operator", run) >= 28);
}

}  // namespace
}  // namespace whet
