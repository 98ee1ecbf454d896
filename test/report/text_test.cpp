#include "testing.h"
#include "whet/report/table.h"
#include "whet/report/units.h"

namespace whet {
namespace {

TEST_CASE("Tables align by characters, and defuse control characters") {
  const Table table{{{"task"}, {"time", Align::Right}, {"note"}},
                    {{"café", "1", ""}, {"a\x1b\nb", "12345", "x"}}};
  CHECK(to_string(table) ==
        "task      time  note\n"
        "café         1\n"
        "a\\x1b b  12345  x\n");
}

TEST_CASE("Markdown tables keep their cells as text") {
  const Table table{{{"task"}, {"time", Align::Right}}, {{"<b>a|b\n[c]", "1"}}};
  CHECK(to_markdown(table) == "| task | time |\n|---|--:|\n| \\<b\\>a\\|b \\[c\\] | 1 |\n");
}

TEST_CASE("Text is shortened between characters") {
  CHECK(shorten("ééééé", 5) == "ééééé");
  CHECK(shorten("ééééé", 4) == "éé..");
  CHECK(shorten("abc", 1) == ".");
}

TEST_CASE("Quantities keep three digits, also where rounding changes the unit") {
  CHECK(format_number(0.04213) == "0.0421");
  CHECK(format_number(9.996) == "10.0");
  CHECK(format_number(1480.2) == "1480");
  CHECK(format_latency(0.85) == "850 ns");
  CHECK(format_latency(2.6) == "2.60 us");
  CHECK(format_latency(999.7) == "1.00 ms");
  CHECK(format_latency(4e9) == "4000 s");
  CHECK(format_duration(4.21) == "4.2s");
  CHECK(format_duration(59.7) == "1m00s");
  CHECK(format_duration(7800) == "2h10m");
  CHECK(format_bytes(12) == "12 B");
  CHECK(format_bytes(24000) == "23.4 KiB");
  CHECK(format_count(1, "record") == "1 record");
  CHECK(format_count(1'200'000, "record") == "1,200,000 records");
}

}  // namespace
}  // namespace whet
