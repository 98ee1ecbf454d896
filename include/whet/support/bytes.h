// Large data that is shared rather than copied. This header needs no library.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "whet/support/arithmetic.h"

namespace whet {

/// Immutable bytes, in memory or in a mapped file. Copies and slices share them.
class Bytes {
 public:
  /// What keeps the bytes alive.
  struct Owner {
    virtual ~Owner() = default;
    virtual void page_out() const {}
  };

  Bytes() = default;
  explicit Bytes(std::string text) {
    auto held = std::make_shared<Text>();
    held->text = std::move(text);
    view_ = held->text;
    owner_ = std::move(held);
  }
  Bytes(std::shared_ptr<const Owner> owner, std::string_view view)
      : owner_(std::move(owner)), view_(view) {}

  std::string_view view() const { return view_; }
  int64_t size() const { return std::ssize(view_); }
  /// `part` lies inside view().
  Bytes slice(std::string_view part) const { return {owner_, part}; }

  bool operator==(const Bytes& other) const { return view_ == other.view_; }

  /// If the bytes are a file's, gives back the memory that reading that file has taken so far. They
  /// can still be read.
  void page_out() const {
    if (owner_) {
      owner_->page_out();
    }
  }

 private:
  struct Text : Owner {
    std::string text;
  };

  std::shared_ptr<const Owner> owner_;
  std::string_view view_;
};

/// Bytes that are made of pieces laid end to end, and never have to be in memory all at once.
class Rope {
 public:
  Rope() = default;
  explicit Rope(Bytes whole) { append(std::move(whole)); }
  explicit Rope(std::string whole) : Rope(Bytes(std::move(whole))) {}

  const std::vector<Bytes>& pieces() const { return pieces_; }
  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void append(Bytes piece) {
    if (piece.size() > 0) {
      size_ += piece.size();
      pieces_.push_back(std::move(piece));
    }
  }

  void append(const Rope& other) {
    for (const Bytes& piece : other.pieces_) {
      append(piece);
    }
  }

  /// Appends zeros until the size is a multiple of `alignment`.
  void pad(int64_t alignment) {
    append(Bytes(std::string(round_up(size_, alignment) - size_, '\0')));
  }

  /// A copy in one piece.
  std::string joined() const {
    std::string whole;
    whole.reserve(size_);
    for (const Bytes& piece : pieces_) {
      whole += piece.view();
    }
    return whole;
  }

 private:
  std::vector<Bytes> pieces_;
  int64_t size_ = 0;
};

}  // namespace whet
