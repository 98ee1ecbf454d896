#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "whet/schedule/trace.h"

namespace whet {

/// Boosted trees from a trace's decisions to its time, learned from one task's trials.
class CostModel {
 public:
  CostModel() = default;
  CostModel(const CostModel&) = delete;
  CostModel& operator=(const CostModel&) = delete;
  ~CostModel();

  void learn(const Decisions& decisions, double ratio);
  bool is_ready() const;
  /// Lower is faster. Retrains first if enough is new.
  std::vector<float> predict(std::span<const Decisions> candidates);

 private:
  std::vector<float> matrix_of(std::span<const Decisions> rows) const;
  void train();

  std::vector<Decisions> examples_;
  std::vector<float> labels_;
  size_t trained_on_ = 0;
  std::map<std::string, size_t> columns_;
  void* booster_ = nullptr;
};

}  // namespace whet
