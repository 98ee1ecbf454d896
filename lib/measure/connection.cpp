#include "connection.h"

#include <algorithm>

#include "whet/support/rope.h"
#include "whet/support/text.h"

namespace whet {

Connection::Connection(std::vector<std::string> command, const WorkerOptions& options,
                       const Deadline& deadline)
    : process_(std::move(command), options.longest_silence) {
  set_deadline(deadline);
  read_greeting();
  const protocol::Reply first = receive();
  if (const auto* refused = std::get_if<protocol::Refused>(&first)) {
    throw EnvironmentError("{}", refused->reason);
  }
  if (!std::holds_alternative<WorkerInfo>(first)) {
    throw LinkLost("it did not describe its machine");
  }
  info_ = std::get<WorkerInfo>(first);
  constexpr uint64_t share_of_memory = 8;  // An eighth leaves a small board room for its jobs.
  capacity_bytes_ = std::min(options.cache_bytes, info_.memory_bytes / share_of_memory);
}

void Connection::read_greeting() {
  std::string line = process_.read_line(100);
  std::erase(line, '\n');
  if (!line.starts_with(protocol::greeting)) {
    throw LinkLost(
        "it printed \"{}\" instead of whet-worker's greeting\n"
        "  the runner must start whet-worker, and print nothing else to stdout",
        line);
  }
  const std::string version = line.substr(protocol::greeting.size());
  if (parse_integer(version) != protocol::version) {
    throw LinkLost(
        "it speaks protocol {}, and this whet speaks {}\n"
        "  build whet-worker from the same release as whet",
        version, protocol::version);
  }
}

protocol::BlobId Connection::store(const Rope& bytes, Content content) {
  const auto [place, is_new] = blobs_.try_emplace({hash_of(bytes), content});
  Blob& blob = place->second;
  blob.last_job = job_number_;
  if (is_new) {
    blob.id = ++last_id_;
    blob.bytes = bytes.size();
    held_bytes_ += blob.bytes;
    make_room();
    const auto send_part = [&](std::string_view part) {
      send(protocol::Store{blob.id, blob.bytes, content == Content::Library, part});
    };
    if (bytes.empty()) {
      send_part("");
    }
    for_each_chunk(bytes, send_part);
  }
  return blob.id;
}

void Connection::make_room() {
  constexpr size_t most_blobs = 4096;
  while (held_bytes_ > capacity_bytes_ || blobs_.size() > most_blobs) {
    const auto oldest =
        std::ranges::min_element(blobs_, {}, [](const auto& held) { return held.second.last_job; });
    if (oldest->second.last_job == job_number_) {
      return;
    }
    send(protocol::Drop{oldest->second.id});
    held_bytes_ -= oldest->second.bytes;
    blobs_.erase(oldest);
  }
}

protocol::Reply Connection::ask(const protocol::Job& job) {
  send(job);
  ++job_number_;
  return receive();
}

void Connection::send(const protocol::Request& request) {
  const Rope frame = protocol::frame_of(request);
  for (const Bytes& piece : frame.pieces()) {
    process_.write(piece.view());
  }
}

protocol::Reply Connection::receive() {
  try {
    protocol::Reply reply = protocol::Alive{};
    while (std::holds_alternative<protocol::Alive>(reply)) {
      const uint64_t size = protocol::body_size(process_.read(sizeof(protocol::FrameHeader)));
      reply = protocol::parse_body<protocol::Reply>(Bytes(process_.read(size)));
    }
    return reply;
  } catch (const protocol::Malformed& fault) {
    throw LinkLost("{}", fault.what());
  }
}

}  // namespace whet
