// Turns the crashes and hangs of programs into replies. Because the worker judges these itself,
// neither a slow link nor a lost one is ever mistaken for a program's fault.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace whet::worker {

/// Runs `serve` on a thread of its own, and watches over it until the link closes.
[[noreturn]] void supervise(void (*serve)(), size_t stack_bytes);

/// A buffer between guard pages, by which to explain a faulting address.
struct Region {
  std::string name;
  const char* start = nullptr;
  size_t bytes = 0;
};

/// While it lives, a crash is the fault of `program`, and so is outliving `limit_us`.
class Watch {
 public:
  Watch(uint32_t program, double limit_us, std::span<const Region> regions = {});
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();
};

}  // namespace whet::worker
