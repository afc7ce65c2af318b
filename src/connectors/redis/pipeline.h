#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "data/buffer.h"

namespace widen::redis {

inline constexpr size_t kSlots = 16384;

/// Requests that are sent together. A request is one or more commands that must reach one node, such as a
/// transaction, and it may be sent more than once.
class Pipeline {
 public:
  struct Request {
    std::string_view bytes;
    size_t commands;
    /// Of a cluster.
    size_t slot;
  };

  /// The commands that follow go to the node that has `key`.
  void begin_request(std::string_view key);
  void add_command(std::initializer_list<std::string_view> words);
  /// Exactly so many calls of add_word() must follow.
  void begin_command(size_t words);
  void add_word(std::string_view word);

  size_t size() const { return entries_.size(); }
  Request operator[](size_t request) const;

 private:
  struct Entry {
    size_t begin;
    uint32_t commands;
    uint32_t slot;
  };

  void add_header(char kind, size_t count);

  Buffer<char> bytes_;
  Buffer<Entry> entries_;
};

}  // namespace widen::redis
