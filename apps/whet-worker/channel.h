// The worker's end of the link: stdin and stdout. The process exits when either is closed.
#pragma once

#include <cstdint>
#include <string>

#include "whet/measure/protocol.h"

namespace whet::worker {

/// A WorkerInfo or a refusal must follow.
void greet();

/// Waits for the next frame, and returns its body. The worker is busy from its first bytes until
/// the next call.
std::string receive_frame();

/// Says Alive if the worker is busy.
void send_heartbeat();

void send(const protocol::Reply& reply);

/// Reports the fault of a job's program, and exits: it may have damaged this process.
[[noreturn]] void fail(uint32_t program, Fault::Cause cause, std::string message);

/// Reports why the worker cannot go on, and exits.
[[noreturn]] void refuse(std::string reason);

}  // namespace whet::worker
