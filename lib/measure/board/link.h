// The requests of firmware/protocol.h, over a line that may lose or damage bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "firmware/protocol.h"
#include "line.h"
#include "process.h"

namespace whet::board {

class Silent : public LinkLost {
 public:
  Silent()
      : LinkLost("the board does not answer\n  is it running whet's firmware? If so, reset it") {}
};

/// All its members throw OutOfTime, and LinkLost if the board stays silent or has started afresh.
class Link {
 public:
  /// Greets the firmware.
  Link(std::unique_ptr<Line> line, const Deadline& deadline);

  const WhetDescription& description() const { return description_; }
  /// What follows the description.
  const std::string& words() const { return words_; }

  void set_deadline(const Deadline& deadline) { deadline_ = deadline; }

  /// Sends nothing if the board has those bytes there already.
  void write(uint32_t address, std::string_view bytes);
  void fill(uint32_t address, uint32_t count, char byte);
  std::string read(uint32_t address, uint32_t count);
  bool holds(uint32_t address, std::string_view bytes);

  /// Nothing if the board says no more for as long as `patience`. It has then been reset, as far
  /// as the line can do that.
  std::optional<WhetResult> run(const WhetCall& call, Seconds patience);

 private:
  struct Answer {
    uint32_t kind = 0;
    std::string bytes;
  };

  /// Gives it the next number.
  std::string frame_for(WhetKind kind, uint32_t address, uint32_t count, std::string_view bytes);
  /// Sends the frame again and again, until it is answered.
  Answer ask(const std::string& frame, size_t answer_bytes = 0);
  /// The answer to the latest request, WhetGarbled if either side got a damaged frame, or nothing.
  std::optional<Answer> await(Seconds patience);
  /// What lies between two delimiters.
  std::optional<std::string> next_frame(const Deadline& end);

  std::unique_ptr<Line> line_;
  Deadline deadline_;
  std::string incoming_;
  uint32_t number_ = 0;
  WhetDescription description_{};
  std::string words_;
};

}  // namespace whet::board
