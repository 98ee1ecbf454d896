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

/// What one run of a model is given.
struct Arguments {
  std::vector<Tensor> inputs;
  Shape run;  ///< A value for each of the model's given sizes.
};

/// One file for each input, whose shapes give the sizes. Throws UserError, naming the file and the
/// input.
Arguments read_inputs(const Model& model, std::span<const PortFile> files);
/// The same for each output of a run.
std::vector<Tensor> read_expected(const Model& model, std::span<const PortFile> files,
                                  const Shape& run);

}  // namespace whet
