// Tuning through a runner. qemu plays the board.
#include <fmt/format.h>

#include "desk.h"
#include "models.h"
#include "whet/target/target.h"

namespace whet::testing {
namespace {

const std::string board = "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a76 '" WHET_BINARY_DIR
                          "/whet-worker-aarch64'";

struct Fleet : Desk {
  std::string model = file("model.json", dense(8, 32, 64, true));

  Json best_for(const std::string& target) const {
    return whet_json({"query", model, "--db", log, "--target", target, "--top", "1"})
        .at("records")
        .at(0);
  }

  Json all_records() const { return whet_json({"query", "--db", log}).at("records"); }
};

std::string triple_of(const Json& record) {
  return record.at("target").at("triple");
}

TEST_CASE_METHOD(Fleet, "In a log of two machines, each target gets its own record") {
  const std::string arm = folder / "arm.jsonl";
  const std::string host = folder / "host.jsonl";
  const Json tuned = whet_json({"tune", model, "--db", arm, "--trials", "4", "--target",
                                "raspberry-pi-5", "--runner", board});
  CHECK(tuned.at("failed") == 0);
  whet_text({"tune", model, "--db", host, "--trials", "4"});

  for (const char* top : {"100", "1"}) {
    CAPTURE(top);
    whet_text({"merge", arm, host, "-o", log, "--top", top});
    for (const Json& record : all_records()) {
      CHECK(record.at("emulated") == (record.at("target").at("model") == "bcm2712"));
    }
    const Json for_board = best_for("raspberry-pi-5");
    CHECK_THAT(triple_of(for_board), contains("aarch64"));
    CHECK(best_for("host").at("target").at("model").get<std::string>() == host_target().model);

    // A board of the same name without the dot product may take only what does not need it.
    const Outcome lesser =
        run_whet({"query", "--db", log, "--target", "raspberry-pi-5 -mattr=-dotprod", "--json"});
    CHECK_THAT(lesser.out, contains("records") && !contains("sdot") && !contains("udot"));
    CHECK(run_whet({"query", "--db", log, "--target", "rv64gcv"}).status == 1);

    for (const char* target : {"raspberry-pi-5", "host"}) {
      whet_text({"compile", model, "--db", log, "--target", target, "--require-tuned", "-o",
                 folder / "model.o"});
    }
    CHECK(whet_text({"replay", model, "--task", "dense_0", "--db", log, "--target",
                     "raspberry-pi-5", "--emit", "trace"}) ==
          for_board.at("trace").get<std::string>());
  }
}

TEST_CASE_METHOD(Fleet, "Without a target, the runner's machine is the target") {
  whet_text({"tune", model, "--db", log, "--trials", "2", "--runner", board});
  const Json record = all_records().at(0);
  CHECK_THAT(triple_of(record), contains("aarch64"));
  CHECK_THAT(record.at("target").at("features").dump(), contains("dotprod") && !contains("i8mm"));
  CHECK(record.at("emulated") == true);

  const Json replayed =
      whet_json({"replay", model, "--task", "dense_0", "--db", log, "--runner", board});
  CHECK(replayed.at("verified") == true);
}

TEST_CASE_METHOD(Fleet, "Two runners share the work") {
  const auto overheard = [&](const char* name) {
    return fmt::format("tee '{}' | '{}/whet-worker'", (folder / name).string(), WHET_BINARY_DIR);
  };
  const std::string kws = WHET_SOURCE_DIR "/examples/kws.json";
  // The first runner takes the defaults, and any candidate that the cost model leaves by itself.
  const Json tuned = whet_json({"tune", kws, "--db", log, "--trials", "24", "--strategy", "random",
                                "--runner", overheard("first"), "--runner", overheard("second")});
  CHECK(tuned.at("trials") == 24);
  CHECK(tuned.at("failed") == 0);
  // A greeting is a few bytes; a kernel and its problem are thousands.
  CHECK(std::filesystem::file_size(folder / "first") > 1000);
  CHECK(std::filesystem::file_size(folder / "second") > 1000);
  whet_text({"compile", kws, "--db", log, "--require-tuned", "-o", folder / "kws.o"});
}

TEST_CASE_METHOD(Fleet, "A worker that cannot execute the target is refused in words") {
  const auto [target, lacking] =
      GENERATE(std::pair("x86-64", "aarch64"), std::pair("aws-graviton3", "i8mm"));
  const Outcome outcome =
      run_whet({"tune", model, "--db", log, "--target", target, "--runner", board});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains(lacking) && contains("--runner"));
  CHECK((!std::filesystem::exists(log) || read_file(log).empty()));
}

}  // namespace
}  // namespace whet::testing
