// Jobs that nobody watches, and one that somebody does.
#include <fmt/format.h>

#include "desk.h"
#include "models.h"

namespace whet::testing {
namespace {

TEST_CASE_METHOD(Desk, "Several models tune the workloads that they share once") {
  const std::string first = file("first.json", dense(12, 20, 36));
  const std::string second = file("<second>.json", dense(12, 20, 36));
  const std::string third = file("third.json", dense(8, 8, 8));
  const std::string page = file("page.md", "earlier\n");
  const Json result =
      whet_json({"tune", first, second, third, "--db", log, "--trials", "6", "--markdown", page});
  CHECK(result.at("trials") == 6);
  REQUIRE(result.at("tasks").size() == 2);
  CHECK(result.at("tasks").at(0).at("count") == 2);
  CHECK(result.at("tasks").at(1).at("name") == "third/dense_0");
  CHECK(result.at("models").at(1).at("name") == "<second>");
  CHECK(result.at("tuned_us") > result.at("models").at(1).at("tuned_us"));
  CHECK_THAT(read_file(page), contains("earlier\n### whet tune") && contains("\\<second\\>") &&
                                  contains("| third/dense\\_0 | 1 |"));
  whet_text({"compile", second, "--db", log, "--require-tuned", "-o", folder / "second.o"});

  CHECK_THAT(run_whet({"tune", first, third, "--db", log, "--task", "thrid/dense_0"}).err,
             contains("did you mean 'third/dense_0'"));
}

TEST_CASE_METHOD(Desk, "A baseline gates a benchmark") {
  const std::string model = file("model.json", dense(12, 20, 36));
  Json baseline = whet_json({"bench", model, "--time", "10ms"});
  CHECK(baseline.at("tasks").at(0).at("floor_us") > 0);
  // The baseline's times are so far from any real one that noise cannot matter.
  const auto against = [&](double time) {
    baseline.update({{"median_us", time}, {"min_us", time}});
    return run_whet({"bench", model, "--time", "10ms", "--json", "--max-regression", "5%",
                     "--baseline", file("baseline.json", baseline.dump())});
  };
  const Outcome slower = against(1e-6);
  CHECK(slower.status == 1);
  CHECK(Json::parse(slower.out).at("regression").at("verdict") == "slower");

  baseline["structure"] = "another";
  const Outcome faster = against(1e9);
  CHECK(faster.status == 0);
  CHECK_THAT(faster.err, contains("warning: the baseline is of a model with other tasks"));

  CHECK_THAT(against(0).err, contains("not positive"));
  baseline["machine"] = "abacus";
  const Outcome elsewhere = against(1e9);
  CHECK(elsewhere.status == 2);
  CHECK_THAT(elsewhere.err, contains("measured on 'abacus'"));
}

TEST_CASE_METHOD(Desk, "A gate that cannot work says so before it measures") {
  const std::string model = file("model.json", dense(12, 20, 36));
  const auto refusal = [&](const std::string& flag, const std::string& value) {
    const Outcome outcome = run_whet({"bench", model, flag, value});
    CHECK(outcome.status == 2);
    return outcome.err;
  };
  CHECK_THAT(refusal("--max-regression", "0.05"), contains("like 5%"));
  CHECK_THAT(refusal("--max-regression", "5%"), contains("needs --baseline"));
  CHECK_THAT(refusal("--baseline", model), contains("not a result of bench"));
  CHECK_THAT(refusal("--baseline", file("empty", "")), contains("not a result of bench"));
  CHECK_THAT(refusal("--markdown", folder / "absent/page.md"), contains("No such file"));
}

TEST_CASE_METHOD(Desk, "Progress is a live view only on a terminal") {
  const Words tune{whet_program, "tune", file("model.json", dense(12, 20, 36)), "--db", log,
                   "--trials",   "2"};
  const auto on_terminal = [&](const std::string& variable) {
    return output_of({"env", "CI=", "NO_COLOR=", "TERM=xterm", variable, "script", "-qec",
                      fmt::format("'{}'", fmt::join(tune, "' '")), "/dev/null"});
  };
  const std::string erase = "\x1b[J\x1b[A";
  const std::string colour = "\x1b[32m";
  // On a busy machine, a warning of the times may come before the table.
  CHECK_THAT(on_terminal("CI="),
             contains(colour) && (contains(erase + "task  ") || contains(erase + "warning: ")));
  CHECK_THAT(on_terminal("NO_COLOR=1"), contains(erase) && !contains(colour));
  CHECK_THAT(on_terminal("CI=true"), !contains("\x1b"));
  CHECK_THAT(Process(tune).wait().err, contains("tuning 1 task") && !contains("\x1b"));
}

}  // namespace
}  // namespace whet::testing
