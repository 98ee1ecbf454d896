// The generated classes copy every field that they parse. So only the messages on the way to a
// tensor's raw_data are walked here, and all their other fields are handed to those classes.
#include "onnx/wire.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "model_limits.h"

namespace whet::onnx {
namespace {

using google::protobuf::MessageLite;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using ::onnx::AttributeProto;
using ::onnx::FunctionProto;
using ::onnx::GraphProto;
using ::onnx::ModelProto;
using ::onnx::NodeProto;
using ::onnx::TensorProto;

/// After copying this much at once, as a tensor's float_data, the file's pages are given back.
constexpr size_t large_copy_bytes = 1 << 20;

/// A field that holds a message or bytes.
struct Field {
  int number = 0;
  std::string_view content;
};

CodedInputStream stream_over(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

class Walk {
 public:
  explicit Walk(Bytes file) : file_(std::move(file)) {}

  std::optional<Beside> parse(ModelProto& model) && {
    for (const Field& field :
         merge_except({ModelProto::kGraphFieldNumber, ModelProto::kFunctionsFieldNumber},
                      file_.view(), model)) {
      if (field.number == ModelProto::kGraphFieldNumber) {
        merge_graph(field.content, *model.mutable_graph());
      } else {
        merge_function(field.content, *model.add_functions());
      }
    }
    return corrupt_ ? std::nullopt : std::optional(std::move(beside_));
  }

 private:
  // Fields that are newer than the classes of some distributions.
  static constexpr int function_defaults = 11;
  static constexpr int function_overload = 13;
  static constexpr int node_overload = 8;

  void merge_graph(std::string_view bytes, GraphProto& graph) {
    check_limit(depth_++, max_subgraph_nesting, "subgraphs inside each other");
    for (const Field& field : merge_except(
             {GraphProto::kNodeFieldNumber, GraphProto::kInitializerFieldNumber}, bytes, graph)) {
      if (field.number == GraphProto::kNodeFieldNumber) {
        merge_node(field.content, *graph.add_node());
      } else {
        merge_tensor(field.content, *graph.add_initializer());
      }
    }
    --depth_;
  }

  void merge_function(std::string_view bytes, FunctionProto& function) {
    for (const Field& field :
         merge_except({FunctionProto::kNodeFieldNumber, function_defaults, function_overload},
                      bytes, function)) {
      if (field.number == FunctionProto::kNodeFieldNumber) {
        merge_node(field.content, *function.add_node());
      } else if (field.number == function_defaults) {
        merge_attribute(field.content, beside_.defaults[&function].emplace_back());
      } else {
        beside_.overloads[&function] = field.content;
      }
    }
  }

  void merge_node(std::string_view bytes, NodeProto& node) {
    for (const Field& field :
         merge_except({NodeProto::kAttributeFieldNumber, node_overload}, bytes, node)) {
      if (field.number == node_overload) {
        beside_.overloads[&node] = field.content;
      } else {
        merge_attribute(field.content, *node.add_attribute());
      }
    }
  }

  void merge_attribute(std::string_view bytes, AttributeProto& attribute) {
    for (const Field& field : merge_except(
             {AttributeProto::kTFieldNumber, AttributeProto::kGFieldNumber}, bytes, attribute)) {
      if (field.number == AttributeProto::kTFieldNumber) {
        merge_tensor(field.content, *attribute.mutable_t());
      } else {
        merge_graph(field.content, *attribute.mutable_g());
      }
    }
  }

  void merge_tensor(std::string_view bytes, TensorProto& tensor) {
    for (const Field& field : merge_except({TensorProto::kRawDataFieldNumber}, bytes, tensor)) {
      beside_.raw_data[&tensor] = file_.slice(field.content);
    }
  }

  /// Merges the fields of `bytes` into `message`, except those with the given numbers, which it
  /// returns in order.
  std::vector<Field> merge_except(std::initializer_list<int> numbers, std::string_view bytes,
                                  MessageLite& message) {
    std::vector<Field> left_out;
    CodedInputStream input = stream_over(bytes);
    int merged = 0;
    while (!corrupt_ && input.CurrentPosition() < std::ssize(bytes)) {
      const int start = input.CurrentPosition();
      const uint32_t tag = input.ReadTag();
      const int number = WireFormatLite::GetTagFieldNumber(tag);
      if (std::ranges::count(numbers, number) == 0 ||
          WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
        expect(WireFormatLite::SkipField(&input, tag));
      } else if (int length = 0; expect(input.ReadVarintSizeAsInt(&length) && input.Skip(length))) {
        merge(bytes.substr(merged, start - merged), message);
        merged = input.CurrentPosition();
        left_out.push_back({number, bytes.substr(merged - length, length)});
      }
    }
    merge(bytes.substr(merged), message);
    return left_out;
  }

  void merge(std::string_view fields, MessageLite& message) {
    CodedInputStream input = stream_over(fields);
    expect(!corrupt_ && message.MergeFromCodedStream(&input) && input.ConsumedEntireMessage());
    if (fields.size() >= large_copy_bytes) {
      file_.page_out();
    }
  }

  bool expect(bool is_sound) {
    corrupt_ = corrupt_ || !is_sound;
    return is_sound;
  }

  Bytes file_;
  Beside beside_;
  int64_t depth_ = 0;
  bool corrupt_ = false;
};

}  // namespace

std::optional<Beside> parse_around_raw_data(const Bytes& file, ModelProto& model) {
  return Walk(file).parse(model);
}

}  // namespace whet::onnx
