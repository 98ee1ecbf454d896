#include "cost_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include <xgboost/c_api.h>

#include "whet/support/error.h"

namespace whet {
namespace {

constexpr size_t fewest_examples = 16;
constexpr size_t most_examples = 1000;
constexpr int rounds = 24;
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
    float tile = 1;
    for (const auto& [name, value] : decisions) {
      if (const auto column = columns_.find(name); column != columns_.end()) {
        cells[start + column->second] = static_cast<float>(value);
      }
      tile *=
          name == "vectors" || name == "rows" || name == "layers" ? static_cast<float>(value) : 1;
    }
    cells.push_back(tile);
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
  // One thread: OpenMP's idle ones would spin beside the next measurement.
  for (const auto& [name, value] : {std::pair("nthread", "1"),
                                    {"verbosity", "0"},
                                    {"max_depth", "5"},
                                    {"eta", "0.3"},
                                    {"base_score", "0"},
                                    {"tree_method", "exact"}}) {
    check(XGBoosterSetParam(booster_, name, value));
  }
  for (int round = 0; round < rounds; ++round) {
    check(XGBoosterUpdateOneIter(booster_, round, handle));
  }
}

std::vector<float> CostModel::predict(std::span<const Decisions> candidates) {
  if (8 * examples_.size() > 9 * trained_on_) {
    train();
  }
  const Matrix matrix = load_matrix(matrix_of(candidates), candidates.size());
  bst_ulong count = 0;
  const float* scores = nullptr;
  check(XGBoosterPredict(booster_, matrix.get(), 0, 0, 0, &count, &scores));
  return {scores, scores + count};
}

}  // namespace whet
