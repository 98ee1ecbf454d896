#include "description.h"

#include <cctype>

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/JSON.h>

#include "host.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/text.h"
#include "whet/target/presets.h"

namespace whet {
namespace {

/// This also bounds the depth to which LLVM's JSON parser recurses.
constexpr size_t longest_target = 8192;

/// Splits at white space outside quotes, and drops the quotes.
std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words(1);
  char open_quote = 0;
  for (const char c : text) {
    if (open_quote == 0 && (c == '\'' || c == '"')) {
      open_quote = c;
    } else if (open_quote != 0 && c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  if (open_quote != 0) {
    throw UserError("a quote is never closed");
  }
  std::erase(words, "");
  return words;
}

Description expand(std::string_view spelling) {
  const std::string name = lower_case(llvm::StringRef(spelling).trim());
  if (name == "llvm" || name == "cuda") {
    return {name, {}};
  }
  if (name == "host") {
    return {"llvm", {{"model", host().model}}};
  }
  std::vector<std::string> known{"host", "llvm", "cuda"};
  for (const Preset& preset : presets()) {
    if (preset.name == name) {
      return parse_description(preset.definition);
    }
    known.emplace_back(preset.name);
  }
  throw UserError(
      "unknown kind or preset '{}'{}\n  'whet targets' lists the presets; a CPU is named as in "
      "'llvm -mcpu=haswell'",
      name, suggestion(name, known));
}

void set_option(Description& description, const std::string& name, const std::string& value) {
  std::string& option = description.options[name];
  // Features accumulate, as they do for compilers.
  option = name == "mattr" ? option + "," + value : value;
}

Description parse_string_form(std::string_view text) {
  const std::vector<std::string> words = split_words(text);
  if (words.empty()) {
    throw UserError("it is empty\n  use 'host', or see 'whet targets'");
  }
  Description description = expand(words.front());
  for (const std::string& word : std::span(words).subspan(1)) {
    if (!word.starts_with('-') || word.find('=') == std::string::npos) {
      throw UserError("cannot read '{}'\n  options are written -name=value, as in -mcpu=haswell",
                      word);
    }
    const auto [name, value] = llvm::StringRef(word).ltrim('-').split('=');
    set_option(description, name.str(), value.str());
  }
  return description;
}

std::string option_text(const std::string& name, const llvm::json::Value& value) {
  if (const auto text = value.getAsString()) {
    return text->str();
  }
  if (const auto number = value.getAsInteger()) {
    return std::to_string(*number);
  }
  if (const llvm::json::Array* list = value.getAsArray()) {
    std::vector<std::string> items;
    for (const llvm::json::Value& item : *list) {
      items.push_back(option_text(name, item));
    }
    return join(items, ",");
  }
  throw UserError("\"{}\" must be a string, an integer or a list of strings", name);
}

Description parse_json_form(std::string_view text) {
  llvm::Expected<llvm::json::Value> json = llvm::json::parse(text);
  if (!json) {
    throw UserError(
        "invalid JSON: {}\n"
        "  a target is one object, with no comments and no comma after a last entry",
        llvm::toString(json.takeError()));
  }
  const llvm::json::Object* object = json->getAsObject();
  if (object == nullptr) {
    throw UserError("the JSON value is not an object");
  }
  const auto kind = object->getString("kind");
  if (!kind) {
    throw UserError("the JSON object has no \"kind\"\n  add \"kind\": \"llvm\"");
  }
  Description description = expand(*kind);
  for (const auto& [name, value] : *object) {
    if (name.str() != "kind" && !value.getAsNull()) {
      set_option(description, name.str(), option_text(name.str(), value));
    }
  }
  return description;
}

}  // namespace

Description parse_description(std::string_view text) {
  if (text.size() > longest_target) {
    throw UserError("it is longer than {} bytes", longest_target);
  }
  const llvm::StringRef trimmed = llvm::StringRef(text).trim();
  if (trimmed.starts_with("{")) {
    return parse_json_form(text);
  }
  if (trimmed.ends_with_insensitive(".json") && !trimmed.contains(" -")) {
    const std::string content = read_file(trimmed.str(), longest_target);
    const llvm::StringRef json = without_byte_order_mark(content);
    if (json.trim().empty()) {
      throw UserError("the file is empty");
    }
    return parse_json_form(json);
  }
  return parse_string_form(text);
}

}  // namespace whet
