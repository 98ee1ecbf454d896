#include <fmt/format.h>

#include "commands.h"
#include "generators.h"
#include "whet/support/text.h"

namespace whet::cli {
namespace {

constexpr const char* layout = R"(.TH WHET 1 "" "whet {version}" "User Commands"
.nh
.ad l
.SH NAME
whet \- tune neural networks and compile them to native code
.SH SYNOPSIS
.B whet
.IR COMMAND " [" FLAG ]...
.SH DESCRIPTION
whet searches for the fastest code for each task of a TFLite, ONNX or JSON model, checks every
candidate, and appends what it measures to a tuning log. From a model and a log it writes a native
library with a C header. Results go to stdout, and messages to stderr.
.SH COMMANDS
{commands}.SH FLAGS OF EVERY COMMAND
{common}.SH EXIT STATUS
.TP
0
Done.
.TP
1
A gate failed: a task without a record, a regression, or a query that matched nothing.
.TP
2
Bad usage or input.
.TP
3
The environment or whet itself failed.
.TP
130
Interrupted, with the work so far saved.
.SH ENVIRONMENT
.TP
.B NO_COLOR
If not empty, progress has no colour.
.TP
.B CI
If not empty, progress is a plain line now and then, even on a terminal.
.SH SEE ALSO
The manual, which is installed in share/doc/whet/docs. Start with walkthrough.md.
)";

/// Left alone, roff turns these into typographic signs that a shell does not take.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    switch (letter) {
      case '-': result += "\\-"; break;
      case '\'': result += "\\(aq"; break;
      default: result += letter;
    }
  }
  return result;
}

std::string paragraphs(std::span<const Argument> arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    const Flag& flag = argument.flag;
    const bool has_value = !flag.is_positional() && !flag.value.empty();
    text += fmt::format(".TP\n\\fB{}\\fR{}{}\n{}{}.\n", escaped(join(split(flag.names, ","), ", ")),
                        has_value ? fmt::format(" \\fI{}\\fR", flag.value) : "",
                        argument.is_repeatable() ? "..." : "", escaped(flag.help),
                        argument.is_required() ? " (required)" : "");
  }
  return text;
}

}  // namespace

std::string man_page() {
  std::string sections;
  for (const Command& command : commands()) {
    sections += fmt::format(".SS whet {}\n{}.\n.IP\n.EX\n{}\n.EE\n{}", command.name,
                            escaped(command.summary), escaped(command.example),
                            paragraphs(command.arguments));
  }
  return fmt::format(fmt::runtime(layout), fmt::arg("version", WHET_VERSION),
                     fmt::arg("commands", sections),
                     fmt::arg("common", paragraphs(common_arguments)));
}

}  // namespace whet::cli
