// What whet and the firmware say to each other. It is C, and C++ includes it too.
//
// A frame is a WhetHeader, some bytes, and the CRC-32 of both, as zlib computes it. Numbers are
// little-endian. On the line, frames are delimited and escaped as in SLIP (RFC 1055), with one
// delimiter before and two after, so that no single lost byte leaves a side waiting.
//
// whet asks, and the firmware answers with the same number. whet may ask again, so every request
// can be repeated without harm.
#pragma once

#include <stdint.h>

/// Raise this with any change to this header.
enum { WhetProtocolVersion = 1 };

enum {
  WhetDelimiter = 0xc0,
  WhetEscape = 0xdb,
  WhetEscapedDelimiter = 0xdc,
  WhetEscapedEscape = 0xdd,
};

enum WhetKind {
  // Requests. Each is answered by WhetDone, with the bytes that are named here.

  /// A WhetDescription, and then words of text: the architecture, its features with commas between
  /// them and one after, and the board's name.
  WhetDescribe = 1,
  WhetWrite,     ///< Stores the bytes that follow the header.
  WhetFill,      ///< Stores the one byte that follows, all over the range.
  WhetRead,      ///< The bytes of the range.
  WhetChecksum,  ///< Their CRC-32.
  /// Takes a WhetCall, and is answered by WhetStarted and later by a WhetResult. If it is repeated,
  /// only the result is.
  WhetRun,

  // Answers.

  WhetDone,
  WhetStarted,
  WhetRefused,  ///< The range is outside the memory, or the request is unknown.
  WhetGarbled,  ///< A frame was damaged, and so its number is unknown.
  WhetBooted,   ///< Unasked, whenever the firmware starts.
};

struct WhetHeader {
  uint32_t kind;
  uint32_t number;
  uint32_t address;  ///< Of a range of memory.
  uint32_t bytes;
};

struct WhetDescription {
  uint32_t version;
  uint32_t memory;  ///< What whet may use.
  uint32_t memory_bytes;
  uint32_t most_frame_bytes;  ///< After the header.
  uint32_t counts_per_second;
  uint32_t counts_per_thousand_instructions;  ///< 0 unless the board is emulated.
  uint32_t counts_of_empty_call;
  uint32_t mark;  ///< The address of a function that can be whet::Runtime::mark.
};

enum { WhetArguments = 5 };

struct WhetCall {
  uint64_t most_counts;
  uint32_t function;
  uint32_t arguments[WhetArguments];
  uint32_t stack_top;
  uint32_t step_counts;  ///< Where `mark` adds up a uint64_t for each step.
};

enum WhetOutcome { WhetReturned, WhetFaulted, WhetHung };

struct WhetResult {
  uint64_t counts;
  uint32_t outcome;
  uint32_t value;  ///< What the function returned, or else where it was stopped.
};
