// Values as bytes, in frames. This header needs no library.
//
// A number is little-endian. A string or a vector is its 64-bit length, then its elements. A
// variant is a byte that picks the alternative, then that. A struct is its fields.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "whet/support/bytes.h"

namespace whet::protocol {

static_assert(std::endian::native == std::endian::little);

/// Specialized for each struct that is sent: a tuple of pointers to its members.
template <typename Struct>
inline constexpr auto fields = nullptr;

/// Specialized for each enumeration that is sent: its highest value.
template <typename Enum>
inline constexpr auto last = nullptr;

template <>
inline constexpr auto last<bool> = true;

template <typename Value>
concept Text = std::is_convertible_v<const Value&, std::string_view>;
template <typename Value>
concept Vector = std::is_same_v<Value, std::vector<typename Value::value_type>>;
template <typename Value>
concept Variant = requires { std::variant_size<Value>::value; };

class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Shares the Bytes in a message, which may be large, and copies all else.
class Encoder {
 public:
  Rope finish() && {
    pieces_.append(Bytes(std::move(rest_)));
    return std::move(pieces_);
  }

  template <typename Value>
  void write(const Value& value) {
    if constexpr (std::is_scalar_v<Value>) {
      rest_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else if constexpr (Text<Value>) {
      write<uint64_t>(value.size());
      rest_.append(value);
    } else if constexpr (std::is_same_v<Value, Bytes>) {
      write<uint64_t>(value.size());
      pieces_.append(Bytes(std::exchange(rest_, {})));
      pieces_.append(value);
    } else if constexpr (Vector<Value>) {
      write<uint64_t>(value.size());
      for (const auto& element : value) {
        write(element);
      }
    } else if constexpr (Variant<Value>) {
      write<uint8_t>(value.index());
      std::visit([&](const auto& alternative) { this->write(alternative); }, value);
    } else {
      std::apply([&](auto... field) { (write(value.*field), ...); }, fields<Value>);
    }
  }

 private:
  Rope pieces_;
  std::string rest_;  ///< What follows them.
};

/// Reads what an Encoder wrote, or throws Malformed. Bytes share the bytes read, and a string_view
/// points into them.
class Decoder {
 public:
  explicit Decoder(Bytes bytes) : whole_(std::move(bytes)), rest_(whole_.view()) {}

  bool finished() const { return rest_.empty(); }

  template <typename Value>
  Value read() {
    Value value{};
    if constexpr (std::is_enum_v<Value> || std::is_same_v<Value, bool>) {
      value = static_cast<Value>(choice(static_cast<size_t>(last<Value>) + 1));
    } else if constexpr (std::is_scalar_v<Value>) {
      std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    } else if constexpr (Text<Value>) {
      value = take(read<uint64_t>());
    } else if constexpr (std::is_same_v<Value, Bytes>) {
      value = whole_.slice(take(read<uint64_t>()));
    } else if constexpr (Vector<Value>) {
      for (auto count = read<uint64_t>(); count > 0; --count) {
        value.push_back(read<typename Value::value_type>());
      }
    } else if constexpr (Variant<Value>) {
      read_alternative(value, std::make_index_sequence<std::variant_size_v<Value>>());
    } else {
      std::apply([&](auto... field) { (read_into(value.*field), ...); }, fields<Value>);
    }
    return value;
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) {
      throw Malformed("a message is cut short");
    }
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint8_t choice(size_t options) {
    const auto chosen = read<uint8_t>();
    if (chosen >= options) {
      throw Malformed("a message has an unknown tag");
    }
    return chosen;
  }

  template <typename Value>
  void read_into(Value& value) {
    value = read<Value>();
  }

  template <typename Value, size_t... Index>
  void read_alternative(Value& value, std::index_sequence<Index...> /*indices*/) {
    const size_t chosen = choice(sizeof...(Index));
    ((chosen == Index ? read_into(value.template emplace<Index>()) : void()), ...);
  }

  Bytes whole_;
  std::string_view rest_;
};

struct FrameHeader {
  static constexpr uint64_t expected_magic = 0x656d617266'ff'6877;  // "wh\xff" "frame"

  uint64_t magic = expected_magic;
  uint64_t body_bytes = 0;
};

template <typename Message>
Rope frame_of(const Message& message) {
  Encoder encoder;
  encoder.write(message);
  const Rope body = std::move(encoder).finish();
  const FrameHeader header{.body_bytes = static_cast<uint64_t>(body.size())};
  Rope frame(std::string(reinterpret_cast<const char*>(&header), sizeof(header)));
  frame.append(body);
  return frame;
}

/// The size of the body that follows the bytes of a FrameHeader.
inline uint64_t body_size(std::string header) {
  Decoder decoder(Bytes(std::move(header)));
  if (decoder.read<uint64_t>() != FrameHeader::expected_magic) {
    throw Malformed("something other than a message arrived");
  }
  return decoder.read<uint64_t>();
}

template <typename Message>
Message parse_body(const Bytes& body) {
  Decoder decoder(body);
  auto message = decoder.read<Message>();
  if (!decoder.finished()) {
    throw Malformed("a message has bytes left over");
  }
  return message;
}

}  // namespace whet::protocol
