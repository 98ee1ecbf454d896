// A user at a shell, in a folder of their own.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "process.h"

namespace whet::testing {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

struct Desk {
  TemporaryFolder folder;
  std::string log = folder / "a lög.jsonl";

  /// Writes a file, and returns its path.
  std::string file(const std::string& name, const std::string& content) const {
    write_file(folder / name, content);
    return folder / name;
  }
};

/// The output of a program that must succeed.
inline std::string output_of(const Words& command) {
  const Outcome outcome = Process(command).wait();
  CAPTURE(command, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

inline std::string whet_text(Words arguments) {
  arguments.insert(arguments.begin(), whet_program);
  return output_of(arguments);
}

inline Json whet_json(Words arguments) {
  arguments.emplace_back("--json");
  return Json::parse(whet_text(std::move(arguments)));
}

}  // namespace whet::testing
