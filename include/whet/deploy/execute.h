// Whole models in whet-worker.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "whet/deploy/build.h"
#include "whet/deploy/limits.h"
#include "whet/measure/worker.h"
#include "whet/support/error.h"

namespace whet {

/// One .npy file for each of the model's inputs. Throws UserError, naming the file and the input.
std::vector<Tensor> read_inputs(const Model& model, std::span<const std::filesystem::path> files);
/// The same for each of its outputs.
std::vector<Tensor> read_expected(const Model& model, std::span<const std::filesystem::path> files);

Problem problem_with(const Model& model, std::vector<Tensor> inputs);

/// What a user is told whose input holds an index outside its table.
UserError bad_index_error();

/// Throws UserError if an input holds an index outside its table.
std::vector<Tensor> run_model(const Model& model, const Source& source, Worker& worker,
                              std::vector<Tensor> inputs);

struct Benchmark {
  /// One of the model's, inside the whole. Its times are 0 if it has no kernel, or shares
  /// another's. The floor is that of all its work, of which an alternative may skip some.
  struct Row {
    Selection selection;
    double us = 0;
    double floor_us = 0;
  };

  Standing whole;
  std::vector<Row> tasks;
  Limits limits;

  double sum_of(double Row::* time) const;
};

Benchmark bench_model(const Model& model, const Source& source, Worker& worker, Seconds duration);

}  // namespace whet
