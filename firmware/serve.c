// The part of the firmware that is the same on every core: frames, and the requests in them.
#include "core.h"

enum { CrcBytes = sizeof(uint32_t), Alignment = 8 };

/// The room for a frame is this share of the memory, within these bounds.
enum { ShareOfFrame = 64, SmallestFrame = 256, LargestFrame = 65536 };

static const struct WhetBoard* served;
static struct WhetDescription description;

// Checksums.

static const uint32_t crc_start = 0xffffffff;

/// Half a byte at a time, which needs a table of only 64 bytes.
static uint32_t crc_with(uint32_t crc, const uint8_t* bytes, uint32_t count) {
  static const uint32_t polynomial = 0xedb88320;
  static uint32_t table[16];
  for (uint32_t half = table[1] == 0 ? 0 : 16; half < 16; ++half) {
    table[half] = half;
    for (int bit = 0; bit < 4; ++bit) {
      table[half] = (table[half] >> 1) ^ ((table[half] & 1) != 0 ? polynomial : 0);
    }
  }
  for (uint32_t i = 0; i < count; ++i) {
    crc ^= bytes[i];
    crc = (crc >> 4) ^ table[crc & 15];
    crc = (crc >> 4) ^ table[crc & 15];
  }
  return crc;
}

// Sending.

static struct {
  uint8_t bytes[256];
  uint32_t count;
  uint32_t crc;
} outgoing;

static void flush(void) {
  whet_board_write(outgoing.bytes, outgoing.count);
  outgoing.count = 0;
}

static void put(uint8_t byte) {
  if (outgoing.count == sizeof(outgoing.bytes)) {
    flush();
  }
  outgoing.bytes[outgoing.count++] = byte;
}

static void send(const void* data, uint32_t count) {
  const uint8_t* bytes = data;
  outgoing.crc = crc_with(outgoing.crc, bytes, count);
  for (uint32_t i = 0; i < count; ++i) {
    if (bytes[i] == WhetDelimiter || bytes[i] == WhetEscape) {
      put(WhetEscape);
      put(bytes[i] == WhetDelimiter ? WhetEscapedDelimiter : WhetEscapedEscape);
    } else {
      put(bytes[i]);
    }
  }
}

static void send_text(const char* text) {
  while (text != NULL && *text != '\0') {
    send(text++, 1);
  }
}

static void begin_frame(enum WhetKind kind, uint32_t number) {
  const struct WhetHeader header = {kind, number, 0, 0};
  put(WhetDelimiter);
  outgoing.crc = crc_start;
  send(&header, sizeof(header));
}

static void end_frame(void) {
  const uint32_t crc = ~outgoing.crc;
  send(&crc, sizeof(crc));
  put(WhetDelimiter);
  put(WhetDelimiter);
  flush();
}

static void answer(enum WhetKind kind, uint32_t number, const void* data, uint32_t count) {
  begin_frame(kind, number);
  send(data, count);
  end_frame();
}

// Receiving.

static uint8_t next_byte(void) {
  static uint8_t bytes[256];
  static size_t count;
  static size_t taken;
  while (taken == count) {
    count = whet_board_read(bytes, sizeof(bytes));
    taken = 0;
  }
  return bytes[taken++];
}

/// Waits for a frame that is whole, and returns how many bytes it has after its header.
static uint32_t receive(uint8_t* frame) {
  // What the CRC of any bytes comes to once their own CRC has gone in.
  static const uint32_t crc_of_whole = 0xdebb20e3;
  const uint32_t least = sizeof(struct WhetHeader) + CrcBytes;
  const uint32_t most = least + description.most_frame_bytes;
  while (true) {
    uint32_t count = 0;
    bool is_escaped = false;
    for (uint8_t byte = next_byte(); byte != WhetDelimiter; byte = next_byte()) {
      if (byte != WhetEscape && count++ < most) {
        const uint8_t meant = byte == WhetEscapedDelimiter ? WhetDelimiter : WhetEscape;
        frame[count - 1] = is_escaped ? meant : byte;
      }
      is_escaped = byte == WhetEscape;
    }
    if (count >= least && count <= most && crc_with(crc_start, frame, count) == crc_of_whole) {
      return count - least;
    }
    if (count > 0) {
      answer(WhetGarbled, 0, NULL, 0);
    }
  }
}

// Running.

static const struct WhetCall* call;
static volatile bool is_running;
static struct WhetResult result;

/// The counter as it was when a call began or was last looked in on, and the counts up to then.
static volatile uint32_t count_at_look;
static volatile uint64_t counts_before_look;
static uint32_t count_at_mark;

bool whet_firmware_is_overdue(void) {
  if (!is_running) {
    return false;
  }
  const uint32_t now = whet_board_count();
  counts_before_look += now - count_at_look;
  count_at_look = now;
  return counts_before_look > call->most_counts;
}

void whet_firmware_abandon(enum WhetOutcome outcome, uint32_t address) {
  is_running = false;
  result.outcome = outcome;
  result.value = address;
}

static void mark(int boundary) {
  const uint32_t now = whet_board_count();
  if (boundary > 0) {
    ((uint64_t*)(uintptr_t)call->step_counts)[boundary - 1] += now - count_at_mark;
  }
  count_at_mark = whet_board_count();
}

static void count_call(void) {
  typedef uint32_t (*Function)(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t);
  const Function function = (Function)(uintptr_t)call->function;
  const uint32_t* given = call->arguments;
  counts_before_look = 0;
  count_at_look = whet_board_count();
  is_running = true;
  result.value = function(given[0], given[1], given[2], given[3], given[4]);
  is_running = false;
  result.counts = counts_before_look + (uint32_t)(whet_board_count() - count_at_look);
  result.outcome = WhetReturned;
}

static void run(const struct WhetCall* wanted) {
  call = wanted;
  whet_core_guard(served, call, count_call);
}

static uint32_t count_own(uintptr_t function, uint32_t argument) {
  static struct WhetCall own;
  own.most_counts = UINT32_MAX;
  own.function = function;
  own.arguments[0] = argument;
  own.stack_top = description.memory + description.memory_bytes;
  run(&own);  // The first may have to fill a cache.
  run(&own);
  return (uint32_t)result.counts;
}

static void do_nothing(void) {}

/// An emulator's timers differ from version to version, so their pace is measured.
static uint32_t count_thousand_instructions(void) {
  enum { Thousands = 16, Rounds = Thousands * 1000 / 2 };
  const uintptr_t spin = (uintptr_t)whet_core_spin;
  return (count_own(spin, 1 + Rounds) - count_own(spin, 1) + (Thousands / 2)) / Thousands;
}

// Requests.

static bool is_in_memory(const struct WhetHeader* range) {
  const uint32_t offset = range->address - description.memory;
  return offset <= description.memory_bytes && range->bytes <= description.memory_bytes - offset;
}

static void serve(const struct WhetHeader* request, uint32_t count) {
  static uint32_t number_of_result;
  const uint32_t number = request->number;
  const uint8_t* given = (const uint8_t*)(request + 1);
  // No loop that stores through this becomes a call of a C library, which the board may lack.
  volatile uint8_t* range = (uint8_t*)(uintptr_t)request->address;
  const bool has_range = is_in_memory(request);

  if (request->kind == WhetDescribe) {
    number_of_result = 0;
    begin_frame(WhetDone, number);
    send(&description, sizeof(description));
    whet_core_describe(send_text);
    send_text(", ");
    send_text(served->name);
    end_frame();
  } else if (request->kind == WhetWrite && has_range && count == request->bytes) {
    for (uint32_t i = 0; i < count; ++i) {
      range[i] = given[i];
    }
    answer(WhetDone, number, NULL, 0);
  } else if (request->kind == WhetFill && has_range && count == 1) {
    for (uint32_t i = 0, bytes = request->bytes; i < bytes; ++i) {
      range[i] = given[0];
    }
    answer(WhetDone, number, NULL, 0);
  } else if (request->kind == WhetRead && has_range) {
    answer(WhetDone, number, (const uint8_t*)range, request->bytes);
  } else if (request->kind == WhetChecksum && has_range) {
    const uint32_t crc = ~crc_with(crc_start, (const uint8_t*)range, request->bytes);
    answer(WhetDone, number, &crc, sizeof(crc));
  } else if (request->kind == WhetRun && count == sizeof(struct WhetCall)) {
    if (number != number_of_result) {
      number_of_result = number;
      answer(WhetStarted, number, NULL, 0);
      run((const struct WhetCall*)(request + 1));
    }
    answer(WhetDone, number, &result, sizeof(result));
  } else {
    answer(WhetRefused, number, NULL, 0);
  }
}

void whet_firmware_serve(const struct WhetBoard* board) {
  served = board;
  // The frame that is being received lies at the start of the memory.
  const uintptr_t frame = ((uintptr_t)board->memory + Alignment - 1) / Alignment * Alignment;
  const uintptr_t end = ((uintptr_t)board->memory + board->memory_bytes) / Alignment * Alignment;
  const uint32_t share = board->memory_bytes / ShareOfFrame;
  const uint32_t room = share < SmallestFrame ? SmallestFrame : share;

  description.version = WhetProtocolVersion;
  description.most_frame_bytes = room < LargestFrame ? room : LargestFrame;
  description.memory = frame + sizeof(struct WhetHeader) + description.most_frame_bytes + CrcBytes;
  description.memory_bytes = end - description.memory;
  description.counts_per_second = board->counts_per_second;
  description.mark = (uintptr_t)mark;
  whet_core_prepare();
  description.counts_of_empty_call = count_own((uintptr_t)do_nothing, 0);
  description.counts_per_thousand_instructions =
      board->is_emulated ? count_thousand_instructions() : 0;

  answer(WhetBooted, 0, NULL, 0);
  while (true) {
    const uint32_t count = receive((uint8_t*)frame);
    serve((const struct WhetHeader*)frame, count);
  }
}
