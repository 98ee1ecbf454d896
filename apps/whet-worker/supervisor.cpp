#include "supervisor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <optional>

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "channel.h"
#include "pages.h"

namespace whet::worker {
namespace {

constexpr int tick_ms = 100;

struct FatalSignal {
  int number;
  const char* description;
};

constexpr std::array<FatalSignal, 6> fatal_signals{{
    {SIGSEGV, "SIGSEGV (bad memory access)"},
    {SIGBUS, "SIGBUS (bad memory access)"},
    {SIGILL, "SIGILL (illegal instruction)"},
    {SIGFPE, "SIGFPE (arithmetic fault)"},
    {SIGTRAP, "SIGTRAP (trap)"},
    {SIGABRT, "SIGABRT (abort)"},
}};

struct Suspect {
  uint32_t program = 0;
  double limit_us = 0;
  std::span<const Region> regions;
  /// Counted in place of reading a clock, by which a suspended machine would seem to hang.
  int64_t ticks = 0;
};

std::mutex suspect_mutex;
std::optional<Suspect> suspect;

int fault_event = -1;
std::atomic<int> fault_signal = 0;
std::atomic<void*> fault_address = nullptr;

/// Leaves the reporting to the supervising thread, which is free to allocate and to lock.
void on_fatal_signal(int number, siginfo_t* details, void* /*context*/) {
  if (int none = 0; fault_signal.compare_exchange_strong(none, number)) {
    fault_address = details->si_addr;
    ::eventfd_write(fault_event, 1);
  }
  while (true) {
    ::pause();
  }
}

void catch_fatal_signals() {
  // The handler needs a stack of its own to survive an overflow, with room for AMX's registers.
  static const Pages signal_stack(256 << 10);
  const stack_t alternate{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  ::sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const FatalSignal& fatal : fatal_signals) {
    ::sigaction(fatal.number, &action, nullptr);
  }
}

void start_thread(void (*serve)(), const Pages& stack) {
  const auto start = [](void* function) -> void* {
    catch_fatal_signals();
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  if (pthread_attr_init(&attributes) != 0 ||
      pthread_attr_setstack(&attributes, stack.data(), stack.size()) != 0 ||
      pthread_create(&thread, &attributes, start, reinterpret_cast<void*>(serve)) != 0) {
    refuse("it cannot start a thread");
  }
}

int64_t fault_offset_from(const char* start) {
  return reinterpret_cast<intptr_t>(fault_address.load()) - reinterpret_cast<intptr_t>(start);
}

/// Returns if the faulting address is in or near none of the buffers.
void explain_bad_access(const Suspect& guilty, const Pages& stack) {
  constexpr auto guard = static_cast<int64_t>(Pages::guard_bytes);
  if (const int64_t offset = fault_offset_from(stack.data()); -guard <= offset && offset < 0) {
    fail(guilty.program, Fault::Cause::Crash,
         "SIGSEGV: it overflowed a stack of " + std::to_string(stack.size() >> 10) + " KB");
  }
  for (const Region& region : guilty.regions) {
    const int64_t offset = fault_offset_from(region.start);
    const auto size = static_cast<int64_t>(region.bytes);
    const std::string place = "byte " + std::to_string(offset) + " of " + region.name;
    if (0 <= offset && offset < size) {
      fail(guilty.program, Fault::Cause::Wrong, "it overwrote " + place);
    }
    if (-guard <= offset && offset < size + guard) {
      fail(guilty.program, Fault::Cause::Crash,
           "SIGSEGV at " + place + ", whose size is " + std::to_string(size));
    }
  }
}

[[noreturn]] void report_crash(const Pages& stack) {
  const std::string description =
      std::ranges::find(fatal_signals, fault_signal.load(), &FatalSignal::number)->description;
  const std::scoped_lock lock(suspect_mutex);
  if (!suspect) {
    refuse("it got " + description + " outside any program");
  }
  if (fault_signal == SIGSEGV) {
    explain_bad_access(*suspect, stack);
  }
  fail(suspect->program, Fault::Cause::Crash, description);
}

void count_tick() {
  const std::scoped_lock lock(suspect_mutex);
  // The first tick may come at any time after the start.
  if (suspect && 1e3 * tick_ms * static_cast<double>(suspect->ticks++) >= suspect->limit_us) {
    fail(suspect->program, Fault::Cause::Hang,
         "no result after " + std::to_string(std::llround(suspect->limit_us / 1e3)) + " ms");
  }
}

}  // namespace

void supervise(void (*serve)(), size_t stack_bytes) {
  const Pages stack(stack_bytes);
  fault_event = ::eventfd(0, EFD_CLOEXEC);
  start_thread(serve, stack);
  // The handler would stop this thread, which has to report.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const FatalSignal& fatal : fatal_signals) {
    sigaddset(&blocked, fatal.number);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  while (true) {
    std::array<pollfd, 2> events{{{STDIN_FILENO, POLLRDHUP, 0}, {fault_event, POLLIN, 0}}};
    const int ready = ::poll(events.data(), events.size(), tick_ms);
    if (events[0].revents != 0) {
      std::_Exit(EXIT_SUCCESS);
    }
    if (events[1].revents != 0) {
      report_crash(stack);
    }
    if (ready == 0) {
      count_tick();
      send_heartbeat();
    }
  }
}

Watch::Watch(uint32_t program, double limit_us, std::span<const Region> regions) {
  const std::scoped_lock lock(suspect_mutex);
  suspect = Suspect{program, limit_us, regions};
}

Watch::~Watch() {
  const std::scoped_lock lock(suspect_mutex);
  suspect.reset();
}

}  // namespace whet::worker
