// How a description spells types, quantization and constants.
#pragma once

#include <filesystem>

#include "json/field.h"

namespace whet::json {

/// An object's "type"; without one, int8 if it has a "quantization".
std::optional<DType> dtype_in(const Field& object);
std::optional<Quantization> quantization_in(const Field& object);

class Constants {
 public:
  Constants(Graph& graph, std::filesystem::path folder)
      : graph_(graph), folder_(std::move(folder)) {}

  /// Reads an object with a "seed", a "file" or "values", which may also have `other_keys`.
  Value read(const Field& object, std::vector<std::string> other_keys = {});

 private:
  Tensor elements(const Field& object, DType dtype);

  Graph& graph_;
  std::filesystem::path folder_;
  int64_t seeded_elements_ = 0;
};

/// A number as a constant of rank 0. Throws UserError if the type cannot hold it.
Tensor scalar_of(const Field& number, DType dtype);

}  // namespace whet::json
