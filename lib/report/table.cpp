#include "whet/report/table.h"

#include <algorithm>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

std::string on_one_line(std::string cell) {
  std::ranges::replace(cell, '\n', ' ');
  return printable(cell);
}

bool starts_character(unsigned char byte) {
  return (byte & 0xC0) != 0x80;
}

/// Counts UTF-8 characters.
size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, starts_character);
}

}  // namespace

std::string to_string(const Table& table) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Column& column : table.columns) {
    lines.front().push_back(column.heading);
  }
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());

  std::vector<size_t> widths(table.columns.size());
  for (std::vector<std::string>& cells : lines) {
    ensure(cells.size() == widths.size(), "a table's row has a cell for every column");
    for (size_t i = 0; i < cells.size(); ++i) {
      cells[i] = on_one_line(std::move(cells[i]));
      widths[i] = std::max(widths[i], width_of(cells[i]));
    }
  }

  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - width_of(cells[i]), ' ');
      line += table.columns[i].align == Align::Left ? cells[i] + padding : padding + cells[i];
      line += "  ";
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string to_markdown(const Table& table) {
  std::string text = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    text += fmt::format(" {} |", escape_markdown(column.heading));
    rule += column.align == Align::Left ? "---|" : "--:|";
  }
  text += fmt::format("\n{}\n", rule);
  for (const std::vector<std::string>& cells : table.rows) {
    for (const std::string& cell : cells) {
      text += fmt::format("| {} ", escape_markdown(cell));
    }
    text += "|\n";
  }
  return text;
}

std::string escape_markdown(std::string text) {
  constexpr std::string_view special = "\\`*_[]<>&|~$#!";
  std::string escaped;
  for (const char letter : on_one_line(std::move(text))) {
    escaped.append(special.find(letter) == std::string_view::npos ? 0 : 1, '\\').push_back(letter);
  }
  return escaped;
}

std::string shorten(std::string text, size_t width) {
  text = on_one_line(std::move(text));
  if (width_of(text) <= width) {
    return text;
  }
  const size_t dots = std::min<size_t>(2, width);
  size_t characters = 0;
  const auto end = std::ranges::find_if(text, [&](unsigned char byte) {
    return starts_character(byte) && ++characters > width - dots;
  });
  return std::string(text.begin(), end).append(dots, '.');
}

}  // namespace whet
