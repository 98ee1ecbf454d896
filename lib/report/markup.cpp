#include "markup.h"

#include "whet/support/text.h"

namespace whet::report {
namespace {

std::string_view class_of(const Column& column) {
  return column.align == Align::Right ? "number" : "text";
}

}  // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

Markup html_of(const Table& table) {
  Markup headings;
  for (const Column& column : table.columns) {
    headings += html("<th class='{}'>{}</th>", class_of(column), column.heading);
  }
  Markup rows;
  for (const std::vector<std::string>& row : table.rows) {
    Markup cells;
    for (size_t i = 0; i < row.size(); ++i) {
      cells += html("<td class='{}'>{}</td>", class_of(table.columns[i]), row[i]);
    }
    rows += html("<tr>{}</tr>\n", cells);
  }
  return html("<div class='wide'><table><tr>{}</tr>\n{}</table></div>\n", headings, rows);
}

}  // namespace whet::report
