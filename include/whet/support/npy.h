// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "whet/support/tensor.h"

namespace whet {

/// Reads an array in C or Fortran order and either byte order. With `wanted`, an array of another
/// type is converted where nothing but float precision is lost: floats to float32, and integers
/// that all fit. Throws UserError, naming the file.
Tensor read_npy(const std::filesystem::path& path, std::optional<DType> wanted = {});

Shape read_npy_shape(const std::filesystem::path& path);

/// The content of a .npy file.
std::string encode_npy(const Tensor& tensor);

}  // namespace whet
