// The unit of tuning: a small DAG of stages, with no trace of the model that it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/support/hash.h"
#include "whet/workload/expr.h"

namespace whet {

enum class Reducer : uint8_t { Sum, Product, Min, Max };

/// The operation that combines two values, and the value that it leaves others alone with.
Op op_of(Reducer reducer);
Expr identity_of(Reducer reducer, DType type);

/// A tensor whose element at the spatial axes is `body`, reduced over the reduction axes if there
/// are any. Variables are numbered from 0: the spatial axes, then the reduction axes.
struct Stage {
  Shape shape;
  Shape reduction;
  Reducer reducer = Reducer::Sum;
  Expr body;
  /// Empty if no extent varies. Otherwise those of all axes in a run, and the shapes have the most.
  Sizes sizes;

  Size size_of(VarId axis) const;
  /// The shape in a run.
  Sizes actual_shape() const;
  TensorType type() const { return {body->type, shape}; }
  bool reduces() const { return !reduction.empty(); }
  std::vector<Var> axes() const;
  /// How many times the body is evaluated.
  double points() const;
};

/// Whether it is a sum of products of two factors.
bool is_product(const Stage& stage);

/// The first `rank` of the axes are spatial.
Stage stage_of(const Sizes& axes, size_t rank, Reducer reducer, Expr body);

/// The variables numbered from `first` that range over `extents`.
Indices axes_over(const Shape& extents, size_t first = 0);

/// The stage that is `body` at all values of `spatial`, summed over `summed`. These are all the
/// variables that it uses, and may have any ids.
Stage stage_over(const Expr& body, std::span<const Var> spatial, std::span<const Var> summed = {});

/// A tensor that is bound from outside.
struct Parameter {
  TensorType type;
  bool constant = false;
  std::optional<Size> size;  ///< How many elements it has in a run, if that varies.

  Size length() const { return size.value_or(type.elements()); }
};

/// Loads number the parameters first and the stages after them. A stage reads only earlier ones,
/// and the last is the output.
struct Workload {
  std::vector<Parameter> parameters;
  std::vector<Stage> stages;
  std::vector<SizeVariable> sizes;  ///< Its own, named "n0", "n1" and so on.

  TensorId tensor_of_stage(size_t stage) const;
  TensorType output_type() const { return stages.back().type(); }
  /// "in0", "const0" and so on, each kind counted by itself; a stage is "stage0" and so on.
  std::string name_of(TensorId tensor) const;

  /// The stage that schedules are built around: the heaviest reduction, or else the last stage.
  size_t anchor() const;
  /// Whether the anchor is followed by just one stage, which reads each of its elements once.
  bool has_epilogue() const;
  /// Arithmetic operations, counting a multiply-add as two and a point of other stages as one.
  double operations() const;
};

/// The offset at which `body` reads `tensor`, if that is one place, always inside and free of data.
std::optional<Index> sole_offset(const Expr& body, TensorId tensor);

/// If `stage` does not reduce and reads every element of `tensor` exactly once, all at one place:
/// the stage's axes, as functions of the `offset` of that element.
std::optional<Indices> invert_access(const Stage& stage, TensorId tensor, const Index& offset);

/// Whether all loads of `tensor` lie alike with the shape that it is stored in: see lie_alike().
bool views_alike(const Expr& body, TensorId tensor, const Sizes& stored);

/// Whether `reader` could be computed where `producer` stores the elements of `tensor`.
bool is_epilogue(const Stage& reader, TensorId tensor, const Stage& producer);

/// One form for all stages that differ only in how they are shaped: axes of extent 1 are dropped,
/// and neighbours that every load walks through as one are joined.
Stage canonical_form(const Stage& stage);

/// The text that is hashed; docs/workloads.md has its grammar.
std::string canonical_text(const Workload& workload);

/// What a workload is known by in logs, under each equality.
struct WorkloadKey {
  std::string text;
  Hash exact;      ///< The text and the values of the constants.
  Hash structure;  ///< The text.
  Hash anchor;     ///< The text without the epilogue.
};

/// `constants` holds the values of the constant parameters, in order.
WorkloadKey key_of(const Workload& workload, std::span<const Tensor> constants);

}  // namespace whet
