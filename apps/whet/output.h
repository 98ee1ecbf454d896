// Results, which go to stdout. Messages go through whet/support/log.h.
#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "whet/target/target.h"

namespace whet::cli {

using Json = nlohmann::ordered_json;

void print(std::string_view text);

/// Prints a line. Bytes that are not UTF-8 become replacement characters.
void print_json(const Json& object);

/// The same fields as in a log.
Json json_of(const Target& target);

/// Throws EnvironmentError if anything that was printed could not be written.
void finish_output();

}  // namespace whet::cli
