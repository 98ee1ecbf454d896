// Quantities as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace whet {

/// Three significant digits, but all those before the point: "0.0421", "2.60", "1480".
std::string format_number(double value);

/// "850 ns", "2.60 us", "14.2 ms", "3.00 s".
std::string format_latency(double microseconds);

/// "1.25x".
std::string format_speed_up(double factor);

/// A ratio of times, as "+4.2%" for 1.042.
std::string format_change(double ratio);

/// Wall-clock time: "4.2s", "45s", "3m05s", "2h10m".
std::string format_duration(double seconds);

/// "512 B", "23.4 KiB", "1.50 GiB".
std::string format_bytes(int64_t bytes);

/// "1 record", "200,000 records". `noun` takes an s in the plural.
std::string format_count(int64_t count, std::string_view noun);

}  // namespace whet
