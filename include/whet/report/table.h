// Text in aligned columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace whet {

enum class Align : uint8_t { Left, Right };

struct Column {
  std::string heading;
  Align align = Align::Left;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;  ///< Each has a cell for every column.
};

/// A line of headings and a line for each row. Cells may hold names from strangers: their control
/// characters are shown, not obeyed.
std::string to_string(const Table& table);

}  // namespace whet
