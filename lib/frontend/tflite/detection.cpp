// The custom operator that ends TFLite's SSD detectors: it decodes boxes around their anchors,
// suppresses those that overlap, and lists the best with their classes and scores.
#include <flatbuffers/flexbuffers.h>

#include "tflite/kept.h"
#include "tflite/node.h"

namespace whet::tflite {
namespace {

constexpr int64_t sides = 4;

class Settings {
 public:
  explicit Settings(const format::Operator& stored) {
    const flatbuffers::Vector<uint8_t>* options = stored.custom_options();
    if (options != nullptr) {
      bytes_.assign(options->begin(), options->end());  // A copy is aligned.
    }
    if (!flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size()) ||
        !flexbuffers::GetRoot(bytes_).IsMap()) {
      throw UserError("its options are missing or corrupt");
    }
  }

  double number(const char* name, std::optional<double> fallback = {}) const {
    const flexbuffers::Reference value = flexbuffers::GetRoot(bytes_).AsMap()[name];
    if (value.IsNull() ? !fallback : !value.IsNumeric() && !value.IsBool()) {
      throw UserError("its option '{}' is missing, or no number", name);
    }
    return value.IsNull() ? *fallback : value.AsDouble();
  }

  int64_t count(const char* name, std::optional<double> fallback = {}) const {
    constexpr double most = 1 << 20;
    const double value = number(name, fallback);
    if (!(value >= 1 && value <= most)) {
      throw UserError("its option '{}' is {}, but must be from 1 to {}", name, value, most);
    }
    return static_cast<int64_t>(value);
  }

 private:
  std::vector<uint8_t> bytes_;
};

class Detector {
 public:
  explicit Detector(const Node& node)
      : node_(node),
        graph_(node.graph()),
        settings_(node.stored()),
        classes_(settings_.count("num_classes")),
        most_(settings_.count("max_detections")),
        width_(settings_.count("max_classes_per_detection")) {
    const Sizes codes = node.input(0).sizes();
    const Sizes scores = node.input(1).sizes();
    if (codes.size() != 3 || scores.size() != 3 || codes[0] != 1 || scores[0] != 1 ||
        codes[1] != scores[1] || codes[1].fixed() < 1 || codes[2].fixed() < sides ||
        scores[2].fixed() < classes_ || scores[2].fixed() > classes_ + 1 ||
        node.input(2).sizes() != Sizes{codes[1], sides}) {
      throw UserError(
          "boxes of {}, scores of {} and anchors of {} do not suit one image and {} classes",
          to_string(codes), to_string(scores), to_string(node.input(2).sizes()), classes_);
    }
    anchors_ = codes[1].fixed();
    boxes_ = decoded_boxes();
    // The first class may be the background.
    scores_ = node.step("slice", {node.input(1)},
                        {{"starts", -classes_}, {"ends", scores[2].fixed()}, {"axes", int64_t{2}}});
  }

  Values detect() const {
    return settings_.number("use_regular_nms", 0) != 0 ? for_each_class() : by_best_classes();
  }

 private:
  Value real(const Value& value) const { return node_.step("dequantize", {value}); }

  /// 1 x anchors x (top, left, bottom, right).
  Value decoded_boxes() const {
    const Value codes = real(node_.input(0));
    const Value anchors = real(node_.input(2));
    std::vector<float> divisors;
    for (const char* name : {"y_scale", "x_scale", "h_scale", "w_scale"}) {
      divisors.push_back(static_cast<float>(settings_.number(name)));
    }
    const Value scales = graph_.constant(Tensor::of_floats({sides}, divisors));
    graph_.begin("boxes");
    const Value corners = graph_.compute(
        {anchors_, 2, 2},
        [&](const Indices& at) {
          const auto code = [&](const Index& column) {
            return codes({0, at[0], column}) / scales({column});
          };
          const Expr extent = anchors({at[0], at[2] + 2});
          const Expr half = 0.5 * make(Op::Exp, {code(at[2] + 2)}) * extent;
          return (code(at[2]) * extent) + anchors({at[0], at[2]}) +
                 select(equal(position(at[1]), 0), -half, half);
        },
        Ordering::RowMajor);
    return graph_.reshape(corners, {1, anchors_, sides});
  }

  /// `scores` is 1 x classes x anchors.
  Value suppressed(const Value& scores, int64_t most_kept) const {
    const auto threshold = [&](const char* name) {
      return graph_.constant(
          Tensor::of_floats({}, std::array{static_cast<float>(settings_.number(name))}));
    };
    const Value kept = node_.step(
        "non_max_suppression",
        {boxes_, scores, threshold("nms_iou_threshold"), threshold("nms_score_threshold")},
        {{"count", most_kept}, {"takes_equal_score", true}});
    return graph_.reshape(kept, {kept.sizes().count()});
  }

  Expr corner(const Expr& box, const Index& side) const {
    return boxes_.gathered({0, 0, side}, {{}, box, {}});
  }

  /// The outputs have room for as many classes of each box as may be asked for.
  Values outputs_of(const Value& corners, const Value& classes, const Value& scores,
                    const Value& count) const {
    const auto padded = [&](const Value& list, const Sizes& shape) {
      return graph_.reshape(
          node_.step("pad", {list},
                     {{"before", int64_t{0}}, {"after", Sizes{shape.count() - list.size(0)}}}),
          shape);
    };
    const int64_t room = most_ * width_;
    return {padded(corners, {1, room, sides}), padded(classes, {1, room}),
            padded(scores, {1, room}), count};
  }

  /// Each box competes with its best score, and is listed with its best classes.
  Values by_best_classes() const {
    const int64_t listed = std::min(width_, classes_);
    const Value best = real(node_.step("reduce_max", {scores_}, {{"axes", int64_t{2}}}));
    const Value indices = suppressed(graph_.reshape(best, {1, 1, anchors_}), most_);
    const Kept kept(graph_, indices);
    const Value own_scores =
        node_.step("gather", {graph_.reshape(scores_, {anchors_, classes_}),
                              kept.each([](const Expr& box, const Index&) { return box; })});
    const Values ranked = node_.steps("top_k", {own_scores}, {{"count", listed}});
    const auto for_kept = [&](const Value& rows) {
      graph_.begin("kept");
      const Value list = graph_.compute(
          {most_, width_},
          [&](const Indices& at) {
            return select(less(indices({at[0]}), 0), 0,
                          cast(DType::F32, rows.padded(at, literal(rows.dtype(), 0))));
          },
          Ordering::RowMajor);
      return graph_.reshape(list, {most_ * width_});
    };
    const Value corners = kept.each(
        [&](const Expr& box, const Index& column) {
          return select(less(position(column), static_cast<double>(listed * sides)),
                        corner(box, column % sides), 0);
        },
        width_ * sides);
    return outputs_of(corners,
                      for_kept(node_.step("cast", {ranked[1]}, {{"to", std::string("int32")}})),
                      for_kept(real(ranked[0])), kept.count(DType::F32));
  }

  /// Each class has its own suppression, and then all that are left compete.
  Values for_each_class() const {
    const int64_t each = std::min(settings_.count("detections_per_class", 100), anchors_);
    const Value scores = real(scores_);
    const Value boxes = suppressed(Graph::transpose(scores, Integers{0, 2, 1}), each);
    graph_.begin("kept");
    const Value merits = graph_.compute(
        {classes_, each},
        [&](const Indices& at) {
          const Expr box = boxes({(at[0] * each) + at[1]});
          return select(less(box, 0), -std::numeric_limits<double>::infinity(),
                        scores.gathered({0, 0, at[0]}, {{}, box, {}}));
        },
        Ordering::RowMajor);
    const Value all = graph_.reshape(merits, {classes_ * each});
    const Value order =
        node_.steps("top_k", {all}, {{"count", std::min(most_, classes_ * each)}})[1];
    const Kept kept(graph_, graph_.compute(order.sizes(), [&](const Indices& at) {
      const Expr entry = cast(DType::I32, order(at));
      return select(less(boxes.gathered({0}, {entry}), 0), -1, entry);
    }));
    return outputs_of(
        kept.each([&](const Expr& entry,
                      const Index& side) { return corner(boxes.gathered({0}, {entry}), side); },
                  sides),
        kept.each([&](const Expr& entry, const Index&) {
          return cast(DType::F32, entry / static_cast<double>(each));
        }),
        kept.each([&](const Expr& entry, const Index&) { return all.gathered({0}, {entry}); }),
        kept.count(DType::F32));
  }

  const Node& node_;
  Graph& graph_;
  Settings settings_;
  int64_t classes_;
  int64_t most_;
  int64_t width_;  ///< The places for each box's classes.
  int64_t anchors_ = 0;
  Value boxes_;
  Value scores_;  ///< 1 x anchors x classes, as stored.
};

}  // namespace

Values detection_post_process(const Node& node) {
  return Detector(node).detect();
}

}  // namespace whet::tflite
