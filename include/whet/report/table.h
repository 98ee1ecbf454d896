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

/// The same for a CI job's page. Cells stay text there too.
std::string to_markdown(const Table& table);

/// `text` on one line, with a backslash before whatever Markdown would obey.
std::string escape_markdown(std::string text);

/// `text` on one line of at most `width` characters, ending in ".." if it was longer.
std::string shorten(std::string text, size_t width);

}  // namespace whet
