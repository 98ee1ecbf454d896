#include "results.h"

#include "whet/database/outputs.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/text.h"

namespace whet::cli {
namespace {

std::string markdown_of(const std::string& title, const Summary& summary) {
  std::string text = fmt::format("### {}\n\n", escape_markdown(title));
  for (const std::string& line : summary.lines) {
    text += fmt::format("- {}\n", escape_markdown(line));
  }
  const std::string further =
      summary.further.rows.empty() ? "" : to_markdown(summary.further) + "\n";
  return fmt::format("{}\n{}{}\n", text, further, to_markdown(summary.table));
}

}  // namespace

Results::Results(const Options& options) : options_(options) {
  if (options.markdown) {
    claim_output(*options.markdown);
    // A CI job's steps share the file.
    markdown_.open(*options.markdown, std::ios::app);
    if (!markdown_) {
      throw UserError("{}: {}", options.markdown->string(), last_system_error());
    }
  }
}

void Results::give(const std::string& title, const Summary& summary, const Json& object) {
  if (options_.json) {
    print_json(object);
  } else {
    print(fmt::format("{}\n{}\n", to_string(summary.table), printable(join(summary.lines, "\n"))));
    print(summary.further.rows.empty() ? "" : "\n" + to_string(summary.further));
  }
  if (options_.markdown && !(markdown_ << markdown_of(title, summary) << std::flush)) {
    throw EnvironmentError("cannot write {}: {}", options_.markdown->string(), last_system_error());
  }
}

}  // namespace whet::cli
