#include "cost_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include <xgboost/c_api.h>

#include "whet/search/space.h"
#include "whet/support/error.h"

namespace whet {
namespace {

// These sizes, and the trees' depth and rate below, have no derivation. They are empirical.

/// Below this, the model is not asked.
constexpr size_t fewest_examples = 16;
/// Only the latest are trained on, which bounds the time that training takes.
constexpr size_t most_examples = 1000;
/// The model is trained again when there is more than one new example for so many old ones.
constexpr size_t old_examples_per_new = 8;
constexpr int trees = 24;

constexpr auto booster_parameters = std::to_array<std::pair<const char*, const char*>>({
    {"nthread", "1"},  // OpenMP's idle threads would spin beside the next measurement.
    {"verbosity", "0"},
    {"max_depth", "5"},
    {"eta", "0.3"},
    {"base_score", "0"},  // The logarithm of the default's own ratio.
    {"tree_method", "exact"},
});

constexpr float missing = std::numeric_limits<float>::quiet_NaN();

/// How much slower than the default a loser is does not matter, and would dominate the fit.
constexpr double worst_ratio = 2;

void check(int status) {
  if (status != 0) {
    throw InternalError("XGBoost failed: {}", XGBGetLastError());
  }
}

using Matrix = std::unique_ptr<void, int (*)(DMatrixHandle)>;

Matrix load_matrix(const std::vector<float>& cells, size_t rows) {
  DMatrixHandle handle = nullptr;
  check(XGDMatrixCreateFromMat_omp(cells.data(), rows, cells.size() / rows, missing, &handle, 1));
  return {handle, XGDMatrixFree};
}

}  // namespace

CostModel::~CostModel() {
  if (booster_ != nullptr) {
    XGBoosterFree(booster_);
  }
}

void CostModel::learn(const Decisions& decisions, double ratio) {
  examples_.push_back(decisions);
  labels_.push_back(static_cast<float>(std::log(std::min(ratio, worst_ratio))));
}

bool CostModel::is_ready() const {
  return examples_.size() >= fewest_examples;
}

// Besides the decisions there is one column for the size of the register tile, which trees would
// need many splits to find.
std::vector<float> CostModel::matrix_of(std::span<const Decisions> rows) const {
  std::vector<float> cells;
  for (const Decisions& decisions : rows) {
    const size_t start = cells.size();
    cells.resize(start + columns_.size(), missing);
    for (const auto& [name, value] : decisions) {
      if (const auto column = columns_.find(name); column != columns_.end()) {
        cells[start + column->second] = static_cast<float>(value);
      }
    }
    cells.push_back(register_tile_size(decisions));
  }
  return cells;
}

void CostModel::train() {
  trained_on_ = examples_.size();
  const size_t count = std::min(trained_on_, most_examples);
  const std::span<const Decisions> recent = std::span(examples_).last(count);
  for (const Decisions& decisions : recent) {
    for (const auto& [name, value] : decisions) {
      columns_.emplace(name, columns_.size());
    }
  }
  const Matrix matrix = load_matrix(matrix_of(recent), count);
  check(XGDMatrixSetFloatInfo(matrix.get(), "label", std::span(labels_).last(count).data(), count));
  if (booster_ != nullptr) {
    check(XGBoosterFree(std::exchange(booster_, nullptr)));
  }
  DMatrixHandle handle = matrix.get();
  check(XGBoosterCreate(&handle, 1, &booster_));
  for (const auto& [name, value] : booster_parameters) {
    check(XGBoosterSetParam(booster_, name, value));
  }
  for (int tree = 0; tree < trees; ++tree) {
    check(XGBoosterUpdateOneIter(booster_, tree, handle));
  }
}

std::vector<float> CostModel::predict(std::span<const Decisions> candidates) {
  if ((examples_.size() - trained_on_) * old_examples_per_new > trained_on_) {
    train();
  }
  const Matrix matrix = load_matrix(matrix_of(candidates), candidates.size());
  bst_ulong count = 0;
  const float* scores = nullptr;
  check(XGBoosterPredict(booster_, matrix.get(), 0, 0, 0, &count, &scores));
  return {scores, scores + count};
}

}  // namespace whet
