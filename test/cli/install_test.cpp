// What is installed, used as the examples use it.
#include "installed.h"
#include "models.h"
#include "whet/search/problem.h"
#include "whet/support/text.h"

namespace whet::testing {
namespace {

const std::string examples = WHET_SOURCE_DIR "/examples/";

TEST_CASE_METHOD(Installed, "The example in C prints what the reference computes") {
  const std::string kws = examples + "kws.json";
  const Graph graph = graph_of(read_file(kws));
  Random random(0);
  const std::vector inputs{random_tensor(graph.inputs()[0].value.type, random, 0)};
  const std::string features = file("features", std::string(inputs[0].bytes()));
  const std::string scores(evaluate(graph, inputs)[0].bytes());
  std::string expected;
  for (size_t i = 0; i < scores.size(); ++i) {
    expected += fmt::format("{} {:.4f}\n", i, (static_cast<int8_t>(scores[i]) + 128) / 256.0);
  }

  write_file(log, "");
  CHECK(output_of({build(examples + "c", {"-DKWS_LOG=" + log}) / "classify", features}) ==
        expected);
}

TEST_CASE_METHOD(Installed, "A CMake project gets run-time sizes and several targets") {
  file("model.json", description(R"({"name": "x", "shape": ["n"]})",
                                 R"({"op": "neg", "name": "y", "inputs": "x"})"));
  file("main.c", "#include <stdio.h>\n#include \"m.h\"\nint main(void) { puts(m_describe()); }");
  file("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
    project(main C)
    find_package(whet REQUIRED)
    whet_compile_model(m MODEL model.json TARGET x86-64-v3 "llvm -mcpu=nehalem" DIMS n=2..7)
    add_executable(main main.c)
    target_link_libraries(main PRIVATE m))");
  const Json described = Json::parse(output_of({build(folder.path()) / "main"}));
  CHECK(described["sizes"] == R"([{"name": "n", "min": 2, "max": 7}])"_json);
  CHECK(described["targets"].size() == 2);
}

TEST_CASE_METHOD(Installed, "A C++ program tunes through the library, with the installed worker") {
  if (read_file(WHET_BINARY_DIR "/../CMakeCache.txt").find("WHET_SANITIZE:BOOL=ON") !=
      std::string::npos) {
    WARN("not checked: an ordinary program cannot link the sanitized library");
    return;
  }
  const std::string model = file("model.json", dense(12, 20, 36));
  const Words command{build(examples + "cpp") / "tune", model, "3", log, folder / "model.so"};
  CHECK_THAT(output_of(command), contains("3 trials") && contains("0 tasks untuned") &&
                                     contains("it passes the check"));
  whet_text({"compile", model, "--db", log, "--require-tuned", "-o", folder / "again.o"});

  std::filesystem::remove(prefix / "bin/whet-worker");
  const Outcome outcome = Process(command).wait();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, contains(prefix / "bin/whet-worker"));
}

TEST_CASE_METHOD(Installed, "Completions and the man page know the commands") {
  const auto offers = [&](Words words) {
    words.insert(words.begin(),
                 {"bash", "-c",
                  R"(. "$0"; COMP_WORDS=(whet "$@") COMP_CWORD=$#; _whet; echo "${COMPREPLY[@]}")",
                  prefix / "share/bash-completion/completions/whet"});
    return output_of(words);
  };
  CHECK(offers({"rep"}) == "report replay\n");
  CHECK(offers({"bench", "--max-r"}) == "--max-regression\n");
  CHECK(offers({"tune", "--max-r"}) == "\n");
  CHECK(offers({"tune", "--equality", "a"}) == "anchor\n");
  CHECK(offers({"generate", "z"}) == "zsh\n");
  CHECK_THAT(offers({"tune", "--target", "rasp"}), contains("raspberry-pi-5"));

  // Outside a line editor there is no _arguments, so one stands in that shows what it is given.
  CHECK_THAT(
      output_of({"zsh", "-fc",
                 R"(_arguments() { print -rl -- "$@" }; words=(whet replay -) CURRENT=3; . "$1")",
                 "zsh", prefix / "share/zsh/vendor-completions/_whet"}),
      contains(":FORM:(trace loops ir llvm asm)\n") && contains("as 'whet tasks' names it]"));

  const Outcome man = Process({"man", "--warnings", "-l", prefix / "share/man/man1/whet.1"}).wait();
  CHECK(man.err.empty());
  CHECK_THAT(man.out, contains("whet report kws.tflite") && contains("--max-regression N%"));
}

TEST_CASE("The manual of commands names every flag") {
  const std::string manual = read_file(WHET_SOURCE_DIR "/docs/commands.md");
  const Words words = split(whet_text({"generate", "bash"}), " '\n)");
  CHECK(std::ranges::count(words, "--db") > 0);
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.size() > 2) {
      CAPTURE(word);
      CHECK((manual.find("`" + word) != std::string::npos));
    }
  }
}

TEST_CASE("Help is also a command") {
  CHECK(whet_text({"help", "report"}) == whet_text({"report", "--help"}));
  CHECK(whet_text({"help"}) == whet_text({"--help"}));
  CHECK_THAT(run_whet({"help", "reprot"}).err, contains("did you mean 'report'"));
}

}  // namespace
}  // namespace whet::testing
