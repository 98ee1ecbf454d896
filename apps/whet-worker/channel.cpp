#include "channel.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <mutex>

#include <unistd.h>

namespace whet::worker {
namespace {

std::atomic<bool> busy = false;
std::mutex output_mutex;

/// Calls read or write until all of `count` bytes have moved.
template <typename Call, typename Byte>
void transfer(Call call, int descriptor, Byte* bytes, size_t count) {
  for (size_t done = 0; done < count;) {
    const ssize_t moved = call(descriptor, bytes + done, count - done);
    if (moved > 0) {
      done += moved;
    } else if (moved == 0 || errno != EINTR) {
      std::_Exit(EXIT_SUCCESS);
    }
  }
}

std::string read_bytes(uint64_t count) {
  // Memory is taken as the bytes arrive, so a garbled count cannot exhaust it.
  constexpr uint64_t block = 1 << 20;
  std::string bytes;
  while (bytes.size() < count) {
    const size_t start = bytes.size();
    bytes.resize(std::min(count, start + block));
    transfer(::read, STDIN_FILENO, &bytes[start], bytes.size() - start);
  }
  return bytes;
}

void write_bytes(const Rope& bytes) {
  const std::scoped_lock lock(output_mutex);
  for (const Bytes& piece : bytes.pieces()) {
    transfer(::write, STDOUT_FILENO, piece.view().data(), piece.view().size());
  }
}

}  // namespace

void greet() {
  write_bytes(Rope(std::string(protocol::greeting) + std::to_string(protocol::version) + "\n"));
}

std::string receive_frame() {
  busy = false;
  const std::string header = read_bytes(sizeof(protocol::FrameHeader));
  busy = true;
  return read_bytes(protocol::body_size(header));
}

void send_heartbeat() {
  if (busy) {
    send(protocol::Alive{});
  }
}

void send(const protocol::Reply& reply) {
  write_bytes(protocol::frame_of(reply));
}

void fail(uint32_t program, Fault::Cause cause, std::string message) {
  send(protocol::Failed{program, {cause, std::move(message)}});
  std::_Exit(EXIT_FAILURE);
}

void refuse(std::string reason) {
  send(protocol::Refused{std::move(reason)});
  std::_Exit(EXIT_FAILURE);
}

}  // namespace whet::worker
