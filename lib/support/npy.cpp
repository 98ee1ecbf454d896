#include "whet/support/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/support/mapping.h"
#include "whet/support/text.h"

namespace whet {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr uint64_t max_file_bytes = uint64_t{1} << 32;

/// An element type that a file may have.
struct Encoding {
  std::string_view code;  ///< NumPy's letter for the kind, then the size in bytes.
  std::string_view name;
  std::optional<DType> dtype;

  char kind() const { return code[0]; }
  int size() const { return code[1] - '0'; }
};

constexpr std::array<Encoding, 12> encodings{{
    {"b1", "bool", DType::Bool},
    {"i1", "int8", DType::I8},
    {"i2", "int16", DType::I16},
    {"i4", "int32", DType::I32},
    {"i8", "int64", DType::I64},
    {"u1", "uint8", DType::U8},
    {"u2", "uint16", DType::U16},
    {"u4", "uint32", DType::U32},
    {"u8", "uint64", DType::U64},
    {"f2", "float16", DType::F16},
    {"f4", "float32", DType::F32},
    {"f8", "float64", {}},
}};

struct Array {
  Encoding encoding;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  Bytes data;
};

/// What lies between `open` and `close` in the value of `key`, in a Python dictionary's text.
std::optional<std::string_view> value_of(std::string_view dictionary, std::string_view key,
                                         std::string_view open, std::string_view close) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) {
    return std::nullopt;
  }
  const size_t start = dictionary.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos || !dictionary.substr(start).starts_with(open)) {
    return std::nullopt;
  }
  const std::string_view rest = dictionary.substr(start + open.size());
  const size_t end = rest.find_first_of(close);
  return end == std::string_view::npos ? std::nullopt : std::optional(rest.substr(0, end));
}

Encoding parse_encoding(std::optional<std::string_view> descr) {
  for (const Encoding& encoding : encodings) {
    if (descr && descr->size() == 3 && descr->ends_with(encoding.code) &&
        descr->find_first_of("<>|=") == 0) {
      return encoding;
    }
  }
  throw UserError("its element type{} is not a boolean, an integer or a float of up to 64 bits",
                  descr ? fmt::format(" '{:.20}'", *descr) : "");
}

Shape parse_shape(std::string_view tuple) {
  Shape shape;
  // Python 2 wrote long integers as "3L".
  for (const std::string& piece : split(tuple, ", L")) {
    const std::optional<int64_t> extent = parse_integer(piece);
    if (!extent) {
      throw UserError("its shape has the bad size '{:.30}'", piece);
    }
    shape.push_back(*extent);
  }
  if (shape.size() > max_rank) {
    throw UserError("it has {} axes, and the limit is {}", shape.size(), max_rank);
  }
  return shape;
}

/// Takes the preamble and the header off the front of `file`, and returns the header.
std::string take_header(std::string_view& file) {
  if (!file.starts_with(magic)) {
    throw UserError("not a .npy file\n  write one array with numpy.save");
  }
  const auto take = [&](size_t count) {
    if (count > file.size()) {
      throw UserError("the file is cut short in its header");
    }
    return std::exchange(file, file.substr(count)).substr(0, count);
  };
  const int version = static_cast<uint8_t>(take(magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) {
    throw UserError("version {} of the .npy format is unknown", version);
  }
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  std::string header(take(length));
  std::ranges::replace(header, '"', '\'');
  return header;
}

Array parse_array(const Bytes& whole) {
  std::string_view file = whole.view();
  const std::string header = take_header(file);
  const auto descr = value_of(header, "'descr'", "'", "'");
  const auto order = value_of(header, "'fortran_order'", "", ", }");
  const auto shape = value_of(header, "'shape'", "(", ")");
  if (!shape || (order != "True" && order != "False")) {
    throw UserError("its header is damaged");
  }
  Array array{.encoding = parse_encoding(descr),
              .big_endian = descr->starts_with('>'),
              .fortran_order = order == "True",
              .shape = parse_shape(*shape),
              .data = whole.slice(file)};
  const int64_t needed = element_count(array.shape) * array.encoding.size();
  if (std::ssize(file) != needed) {
    throw UserError("{}[{}] needs {} bytes of data, but the file has {}", array.encoding.name,
                    to_string(array.shape), needed, file.size());
  }
  return array;
}

/// The bits of the element at a row-major `offset`.
uint64_t bits_at(const Array& array, int64_t offset) {
  if (array.fortran_order) {
    int64_t rest = std::exchange(offset, 0);
    for (size_t axis = array.shape.size(); axis-- > 0;) {
      offset = (offset * array.shape[axis]) + (rest % array.shape[axis]);
      rest /= array.shape[axis];
    }
  }
  const int size = array.encoding.size();
  uint64_t bits = 0;
  std::memcpy(&bits, &array.data.view()[offset * size], size);
  return array.big_endian ? __builtin_bswap64(bits) >> (64 - (8 * size)) : bits;
}

Word to_float(uint64_t bits, const Encoding& from, DType to) {
  if (from.dtype == to) {
    return static_cast<Word>(bits);
  }
  const double value =
      from.dtype ? float_of(static_cast<Word>(bits), *from.dtype) : std::bit_cast<double>(bits);
  const bool fits_float = !(std::abs(value) > std::numeric_limits<float>::max());
  const Word word =
      word_of(fits_float || std::isinf(value) ? static_cast<float>(value) : INFINITY, to);
  if (std::isfinite(value) && std::isinf(float_of(word, to))) {
    throw UserError("its {} value {} does not fit in {}", from.name, value, long_name_of(to));
  }
  return word;
}

Word to_integer(uint64_t bits, const Encoding& from, DType to) {
  const auto fitting = [&](auto value) {
    if (std::cmp_less(value, min_of(to)) ||
        std::cmp_greater(value, static_cast<uint64_t>(max_of(to)))) {
      throw UserError("its {} value {} does not fit in {}", from.name, value, long_name_of(to));
    }
    return static_cast<Word>(value);
  };
  if (from.kind() == 'i') {
    const int spare = 64 - (8 * from.size());
    return fitting(static_cast<int64_t>(bits << spare) >> spare);
  }
  return fitting(from.kind() == 'b' ? std::min<uint64_t>(bits, 1) : bits);
}

Tensor to_tensor(const Array& array, std::optional<DType> wanted) {
  const Encoding& from = array.encoding;
  const bool is_real = from.kind() == 'f';
  if (!wanted && !from.dtype) {
    throw UserError(
        "it holds {}, which whet does not compute with\n  convert it with astype('float32')",
        from.name);
  }
  const TensorType type{wanted ? *wanted : *from.dtype, array.shape};
  if (is_real != is_float(type.dtype)) {
    throw UserError("it holds {}, but {} is needed\n  {} it, or save it with that type", from.name,
                    long_name_of(type.dtype), is_real ? "quantize" : "convert");
  }
  // A file's Bool may be any byte, but a tensor's is 0 or 1.
  if (from.dtype == type.dtype && type.dtype != DType::Bool && !array.big_endian &&
      !array.fortran_order) {
    return {type, array.data};
  }
  std::string bytes(type.bytes(), '\0');
  for (int64_t i = 0, count = type.elements(); i < count; ++i) {
    const uint64_t bits = bits_at(array, i);
    write_word(bytes.data(), type.dtype, i,
               is_real ? to_float(bits, from, type.dtype) : to_integer(bits, from, type.dtype));
  }
  return {type, std::move(bytes)};
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path, std::optional<DType> wanted) {
  const Bytes file = map_file(path, max_file_bytes);
  return in_context(path.string(), [&] { return to_tensor(parse_array(file), wanted); });
}

Shape read_npy_shape(const std::filesystem::path& path) {
  const Bytes file = map_file(path, max_file_bytes);
  return in_context(path.string(), [&] { return parse_array(file).shape; });
}

std::string encode_npy(const Tensor& tensor) {
  const Encoding& encoding = *std::ranges::find(encodings, tensor.dtype(), &Encoding::dtype);
  std::vector<std::string> extents;
  for (const int64_t extent : tensor.shape()) {
    extents.push_back(std::to_string(extent));
  }
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   encoding.size() == 1 ? '|' : '<', encoding.code,
                                   join(extents, ", "), extents.size() == 1 ? "," : "");
  // The header is padded so that the data starts at a multiple of 64 bytes.
  constexpr int64_t preamble_bytes = std::ssize(magic) + 4;
  const int64_t length = round_up(preamble_bytes + std::ssize(header) + 1, 64) - preamble_bytes;
  header.resize(length - 1, ' ');

  std::string file(magic);
  file += {1, 0, static_cast<char>(length % 256), static_cast<char>(length / 256)};
  return file.append(header).append("\n").append(tensor.bytes());
}

}  // namespace whet
