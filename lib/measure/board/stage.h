// One program and its data, laid out in a board's memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "link.h"
#include "whet/measure/worker.h"

namespace whet::board {

/// A program's fault, on its way out of a run.
struct Failure {
  Fault fault;
};

/// The link was lost while a program ran, which may be to blame.
class LostInRun : public LinkLost {
 public:
  using LinkLost::LinkLost;
};

/// How the buffers of a run are dirtied and aligned. Each has its own poison, so that no unwritten
/// element can pass twice.
enum class Dirt : uint8_t {
  Aligned,
  Skewed,  ///< Inputs and outputs are no better aligned than they have to be.
};

struct Limit {
  uint64_t counts = 0;
  Seconds patience;  ///< For a board that cannot stop the program by itself.
};

/// The code lies at the bottom of the memory. From the top down come the inputs, which so stay
/// where they are from one candidate to the next, then the other buffers, and the stack.
class Stage {
 public:
  /// Links the program and sends it, with its constants. Throws TooLarge.
  Stage(Link& link, const Problem& problem, const Program& program);

  /// Sends the data, runs the program, and sees that it has written nowhere else. Throws Failure.
  void run(Dirt dirt, const Limit& limit);

  // What the last run has left.

  Status status() const { return status_; }
  uint64_t counts() const { return counts_; }
  uint64_t workspace_bytes() const { return workspace_bytes_; }
  /// A `guess` that is right need not cross the line.
  std::string output(size_t number, std::string_view guess = {}) const;
  std::string excerpt(const Excerpt& excerpt) const;
  /// Of a program that calls Runtime::mark.
  std::vector<uint64_t> counts_of_steps() const;

 private:
  struct Buffer {
    std::string name;
    uint32_t address = 0;
    uint32_t bytes = 0;
    std::string_view content;  ///< If this is empty, it starts as poison.
    bool is_read_only = false;
  };

  /// Gives every buffer its place. Throws TooLarge.
  void lay_out(Dirt dirt);
  uint32_t address_of(const std::string& function) const;
  uint32_t call(uint32_t function, const std::vector<uint32_t>& arguments, const Limit& limit);
  uint32_t call_program(const Limit& limit);
  void require_untouched(char poison) const;
  void require_gaps_untouched(char poison) const;

  Link& link_;
  const Problem& problem_;
  const Program& program_;
  uint32_t code_address_;
  BoardImage image_;
  std::string constants_;
  uint64_t workspace_bytes_;

  /// In the order that an EntryPoint takes. After those come a table of their addresses with the
  /// Runtime, the counts of the steps, and the stack.
  std::vector<Buffer> buffers_;
  std::string table_;

  Status status_ = Status::Done;
  uint64_t counts_ = 0;
};

}  // namespace whet::board
