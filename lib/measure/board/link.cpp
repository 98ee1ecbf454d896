#include "link.h"

#include <cstring>

#include <zlib.h>

#include "whet/support/log.h"

namespace whet::board {
namespace {

/// How often a request is sent: if frames are damaged, and if nothing at all comes back.
constexpr int most_attempts = 20;
constexpr int most_silences = 3;

constexpr char delimiter = static_cast<char>(WhetDelimiter);
constexpr char escape = static_cast<char>(WhetEscape);
constexpr char escaped_delimiter = static_cast<char>(WhetEscapedDelimiter);
constexpr char escaped_escape = static_cast<char>(WhetEscapedEscape);

uint32_t crc_of(std::string_view bytes) {
  return ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <typename Value>
Value value_in(std::string_view bytes) {
  if (bytes.size() < sizeof(Value)) {
    throw LinkLost("the board's answer is cut short");
  }
  Value value;
  std::memcpy(&value, bytes.data(), sizeof(value));
  return value;
}

std::string delimited(std::string_view frame) {
  std::string bytes{delimiter};
  for (const char byte : frame) {
    if (byte == delimiter || byte == escape) {
      bytes += {escape, byte == delimiter ? escaped_delimiter : escaped_escape};
    } else {
      bytes += byte;
    }
  }
  return bytes + delimiter + delimiter;
}

std::string unescaped(std::string_view bytes) {
  std::string frame;
  for (char before = 0; const char byte : bytes) {
    if (byte != escape) {
      const char meant = byte == escaped_delimiter ? delimiter : escape;
      frame += before == escape ? meant : byte;
    }
    before = byte;
  }
  return frame;
}

bool is_whole(std::string_view frame) {
  const size_t covered = frame.size() - sizeof(uint32_t);
  return frame.size() >= sizeof(WhetHeader) + sizeof(uint32_t) &&
         crc_of(frame.substr(0, covered)) == value_in<uint32_t>(frame.substr(covered));
}

}  // namespace

Link::Link(std::unique_ptr<Line> line, const Deadline& deadline)
    : line_(std::move(line)), deadline_(deadline) {
  const std::string bytes = ask(frame_for(WhetDescribe, 0, 0, {})).bytes;
  if (const auto version = value_in<uint32_t>(bytes); version != WhetProtocolVersion) {
    throw EnvironmentError(
        "the board's firmware speaks protocol {}, and this whet speaks {}\n"
        "  build the firmware from the same release as whet",
        version, int{WhetProtocolVersion});
  }
  description_ = value_in<WhetDescription>(bytes);
  words_ = bytes.substr(sizeof(description_));
}

void Link::write(uint32_t address, std::string_view bytes) {
  for (size_t done = holds(address, bytes) ? bytes.size() : 0; done < bytes.size();) {
    const std::string_view part = bytes.substr(done, description_.most_frame_bytes);
    ask(frame_for(WhetWrite, address + done, part.size(), part));
    done += part.size();
  }
}

void Link::fill(uint32_t address, uint32_t count, char byte) {
  ask(frame_for(WhetFill, address, count, {&byte, 1}));
}

std::string Link::read(uint32_t address, uint32_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    const uint32_t part = std::min<uint32_t>(count - bytes.size(), description_.most_frame_bytes);
    const Answer answer = ask(frame_for(WhetRead, address + bytes.size(), part, {}), part);
    if (answer.bytes.size() != part) {
      throw LinkLost("the board's answer has another length than was asked for");
    }
    bytes += answer.bytes;
  }
  return bytes;
}

bool Link::holds(uint32_t address, std::string_view bytes) {
  return value_in<uint32_t>(ask(frame_for(WhetChecksum, address, bytes.size(), {})).bytes) ==
         crc_of(bytes);
}

std::optional<WhetResult> Link::run(const WhetCall& call, Seconds patience) {
  const std::string frame = frame_for(WhetRun, 0, 0, bytes_of(call));
  std::optional<Answer> answer = ask(frame);
  if (answer->kind == WhetStarted) {
    answer = await(patience);
  }
  if (answer && answer->kind == WhetDone) {
    return value_in<WhetResult>(answer->bytes);
  }
  // The result may have been damaged or lost. A board that has one sends it again.
  try {
    return value_in<WhetResult>(ask(frame).bytes);
  } catch (const Silent&) {
    return std::nullopt;
  }
}

std::string Link::frame_for(WhetKind kind, uint32_t address, uint32_t count,
                            std::string_view bytes) {
  std::string frame = bytes_of(WhetHeader{kind, ++number_, address, count});
  frame += bytes;
  return delimited(frame + bytes_of(crc_of(frame)));
}

Link::Answer Link::ask(const std::string& frame, size_t answer_bytes) {
  int silences = 0;
  for (int attempt = 0; attempt < most_attempts && silences < most_silences; ++attempt) {
    line_->write(frame);
    const std::optional<Answer> answer = await(line_->patience_for(frame.size() + answer_bytes));
    if (answer && answer->kind == WhetRefused) {
      throw LinkLost("the board has refused a request");
    }
    if (answer && answer->kind != WhetGarbled) {
      return *answer;
    }
    silences += answer ? 0 : 1;
    log::detail("a frame was {}, and is sent again", answer ? "damaged" : "not answered");
    // A board hears nothing while it complains, so the rest of the damaged frame must pass first.
    const Deadline calm(Clock::now(), answer ? line_->time_to_settle(frame.size()) : Seconds(0));
    while (!calm.has_passed()) {
      if (const std::optional<Answer> late = await(calm.left());
          late && late->kind != WhetGarbled && late->kind != WhetRefused) {
        return *late;
      }
    }
  }
  if (silences < most_silences) {
    throw LinkLost("{} frames in a row were damaged\n  is the rate in baud the firmware's?",
                   most_attempts);
  }
  line_->reset();
  throw Silent();
}

std::optional<Link::Answer> Link::await(Seconds patience) {
  const Deadline end(Clock::now(), patience);
  while (const std::optional<std::string> frame = next_frame(end)) {
    if (!is_whole(*frame)) {
      return Answer{WhetGarbled};
    }
    const auto header = value_in<WhetHeader>(*frame);
    if (header.kind == WhetBooted && description_.version != 0) {
      throw LinkLost("the board was reset");
    }
    // An answer with another number is a second one, to a request that was sent twice.
    if (header.number == number_ || header.kind == WhetGarbled) {
      const size_t count = frame->size() - sizeof(header) - sizeof(uint32_t);
      return Answer{header.kind, frame->substr(sizeof(header), count)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> Link::next_frame(const Deadline& end) {
  for (size_t searched = 0; true;) {
    incoming_.erase(0, incoming_.find_first_not_of(delimiter));
    if (const size_t length = incoming_.find(delimiter, searched); length != std::string::npos) {
      std::string frame = unescaped(std::string_view(incoming_).substr(0, length));
      incoming_.erase(0, length);
      return frame;
    }
    deadline_.enforce();
    if (end.has_passed()) {
      return std::nullopt;
    }
    searched = incoming_.size();
    incoming_ += line_->read(std::min(end.left(), deadline_.left()));
  }
}

}  // namespace whet::board
