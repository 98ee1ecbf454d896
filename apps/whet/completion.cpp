#include <fmt/format.h>

#include "commands.h"
#include "generators.h"
#include "whet/support/text.h"
#include "whet/target/presets.h"

namespace whet::cli {
namespace {

// Where it finds no words, bash goes on to the names of files.
constexpr const char* bash_layout = R"sh(# Written by 'whet generate bash'.
_whet() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  if ((COMP_CWORD == 1)); then
    words='{commands} --help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{flags}    esac
  else
    case "${{COMP_WORDS[1]}} $previous" in
{values}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _whet whet
)sh";

constexpr const char* zsh_layout = R"sh(#compdef whet
# Written by 'whet generate zsh'.
if ((CURRENT == 2)); then
  local -a names=(
{commands}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{flags}esac
)sh";

/// The words to offer as the flag's value, between spaces.
std::string offers_for(const Flag& flag) {
  if (&flag != &flags::target) {
    return std::string(flag.choices);
  }
  std::string names = "host";
  for (const Preset& preset : presets()) {
    names += fmt::format(" {}", preset.name);
  }
  return names;
}

std::string in_quotes(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return word + "'";
}

std::string zsh_action(const Flag& flag) {
  if (const std::string offers = offers_for(flag); !offers.empty()) {
    return fmt::format("({})", offers);
  }
  if (flag.value == "DIR") {
    return "_files -/";
  }
  return std::string_view(flag.value).ends_with("FILE") || flag.value == "LOG" ? "_files" : " ";
}

/// As _arguments takes them, a line for each of the flag's names.
std::string zsh_specifications(const Argument& argument) {
  const Flag& flag = argument.flag;
  const std::string value =
      flag.value.empty() ? "" : fmt::format(":{}:{}", flag.value, zsh_action(flag));
  std::string lines;
  for (const std::string& name : split(flag.names, ",")) {
    const std::string head = flag.is_positional() ? "" : fmt::format("{}[{}]", name, flag.help);
    lines += " \\\n    " + in_quotes((argument.is_repeatable() ? "*" : "") + head + value);
  }
  return lines;
}

}  // namespace

std::string bash_completion() {
  std::vector<std::string_view> names;
  std::string flags;
  std::map<std::string, std::string> offers;  // By a pattern for the command and the last word.
  for (const Command& command : commands()) {
    names.push_back(command.name);
    std::string words;
    for (const Argument& argument : arguments_of(command)) {
      const Flag& flag = argument.flag;
      if (flag.is_positional()) {
        offers[fmt::format("'{0} {0}'", command.name)] = offers_for(flag);
      } else {
        offers[fmt::format("*' {}'", flag.names)] = offers_for(flag);
        words += flag.long_name() + " ";
      }
    }
    flags += fmt::format("      {}) words='{}--help' ;;\n", command.name, words);
  }
  std::string values;
  for (const auto& [pattern, words] : offers) {
    values += words.empty() ? "" : fmt::format("      {}) words='{}' ;;\n", pattern, words);
  }
  return fmt::format(fmt::runtime(bash_layout), fmt::arg("commands", fmt::join(names, " ")),
                     fmt::arg("flags", flags), fmt::arg("values", values));
}

std::string zsh_completion() {
  std::string names;
  std::string flags;
  for (const Command& command : commands()) {
    names +=
        fmt::format("    {}\n", in_quotes(fmt::format("{}:{}", command.name, command.summary)));
    flags += fmt::format("  {}) _arguments '--help[Print the help]'", command.name);
    for (const Argument& argument : arguments_of(command)) {
      flags += zsh_specifications(argument);
    }
    flags += " ;;\n";
  }
  return fmt::format(fmt::runtime(zsh_layout), fmt::arg("commands", names),
                     fmt::arg("flags", flags));
}

}  // namespace whet::cli
