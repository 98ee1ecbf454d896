// A model's inputs and outputs as .npy files.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/frontend/size_binding.h"
#include "whet/plan/model.h"

namespace whet {

/// A file for the port of that name, or else for the port in its place.
struct PortFile {
  PortFile(std::filesystem::path file) : path(std::move(file)) {}
  /// Reads "NAME=FILE", unless a file has all that as its name.
  static PortFile parse(const std::string& text);

  std::optional<std::string> name;
  std::filesystem::path path;
};

/// The bindings, with the files' shapes for the sizes that they leave open.
SizeBindings with_examples(SizeBindings sizes, std::span<const PortFile> inputs);

/// What one call of a model is given.
struct Arguments {
  std::vector<Tensor> inputs;
  Shape run;                  ///< It starts with a value for each of the model's given sizes.
  std::vector<Tensor> state;  ///< Empty in the first call.
};

/// One file for each input, whose shapes give the sizes. A model with state takes them again for
/// each further call. Throws UserError, naming the file and the input.
std::vector<Arguments> read_calls(const Model& model, std::span<const PortFile> files);

/// The same for each output of those calls.
std::vector<std::vector<Tensor>> read_expected(const Model& model, std::span<const PortFile> files,
                                               std::span<const Arguments> calls);

}  // namespace whet
