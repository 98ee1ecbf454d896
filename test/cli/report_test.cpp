// The HTML report, as a browser sees it.
#include <regex>

#include "desk.h"
#include "models.h"

namespace whet::testing {
namespace {

const std::string two_layers = description(R"({"name": "<script>", "shape": [4, 16]})", R"(
    {"op": "dense", "name": "hidden", "inputs": ["<script>", {"shape": [24, 16], "seed": 1}]},
    {"op": "dense", "name": "y", "inputs": ["hidden", {"shape": [8, 24], "seed": 2}]})");

/// The document as Chromium built it, and its console. It is given no network.
Outcome browse(const Desk& desk, const std::string& page) {
  return Process({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
                  "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                  "--enable-logging=stderr",
                  "--user-data-dir=" + (desk.folder / "profile").string(), "--dump-dom",
                  "file://" + page})
      .wait();
}

int64_t count(const std::string& text, const std::string& pattern) {
  const std::regex wanted(pattern);
  return std::distance(std::sregex_iterator(text.begin(), text.end(), wanted), {});
}

TEST_CASE_METHOD(Desk, "A browser finds the report's plots, and names stay text") {
  const std::string model = file("<img>.json", two_layers);
  whet_text({"tune", model, "--db", log, "--trials", "4", "--task", "dense_0"});
  const std::string stranger =
      file("stranger.jsonl", std::regex_replace(read_file(log), std::regex(R"("model":"[^"]*")"),
                                                R"("model":"'></svg><script>")"));
  const std::string page = folder / "report.html";
  whet_text({"report", model, "--db", log, stranger, "--time", "20ms", "-o", page});

  const Outcome browser = browse(*this, page);
  CAPTURE(browser.err);
  REQUIRE(browser.status == 0);
  const std::string& document = browser.out;
  CHECK(count(browser.err, "CONSOLE") == 0);
  CHECK(count(document, "<svg class=\"bars\"") == 2);
  CHECK(count(document, "<svg class=\"curve\"") == 1);
  CHECK(count(document, "<svg class=\"roofline\"") == 1);
  CHECK(count(document, "<path class=\"roof\"") >= 3);
  CHECK(count(document, "<details>") == 2);
  CHECK(count(document, "<script|<img|[^a-z](nan|inf)[^a-z]") == 0);
  CHECK_THAT(document, contains(">&lt;script&gt;</td>") && contains("&lt;img&gt;.json</h1>") &&
                           contains("&lt;/svg&gt;&lt;script&gt;</th>") &&
                           contains(">dense_1</td>"));

  // Had a script got in, the page's policy would stop it, and the console would tell.
  const Outcome control = browse(*this, file("bad.html", read_file(page) + "<script>1</script>"));
  CHECK_THAT(control.err, contains("CONSOLE") && contains("Content Security Policy"));
}

TEST_CASE_METHOD(Desk, "A report needs no worker, and no record") {
  const std::string model = file("model.json", two_layers);
  const std::string page = folder / "report.html";
  whet_text({"tune", model, "--db", log, "--trials", "2"});
  whet_text({"report", model, "--db", log, "--log-only", "-o", page});
  CHECK_THAT(read_file(page), contains("class='roofline'") && !contains("class='roof'") &&
                                  contains("Every task has a record"));

  CHECK(
      whet_json({"report", model, "--db", log, "--target", "rv64gcv", "-o", page}).at("measured") ==
      false);
  CHECK_THAT(read_file(page), contains("0 of 2") && contains("riscv64") && !contains("<svg"));
}

}  // namespace
}  // namespace whet::testing
