#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>

struct redisContext;

namespace widen::redis {

struct Address {
  std::string host;
  int port = 0;

  bool operator==(const Address&) const = default;
  /// "Redis at host:port", for messages.
  std::string name() const;
};

struct Login {
  std::string username;
  std::string password;

  bool operator==(const Login&) const = default;
};

/// A text, a number, an array or an error. Nil is all empty. It points into an Arena.
struct Reply {
  std::string_view text;
  int64_t number = 0;
  std::span<Reply> elements;
  bool is_error = false;

  /// Whether it is an error with this first word, such as "MOVED".
  bool is(std::string_view code) const { return is_error && text.starts_with(code); }
};

/// Holds replies, which saves an allocation for each of their values.
using Arena = std::pmr::monotonic_buffer_resource;

/// A session with one server. It never reconnects. Methods throw Unavailable if the server is gone or
/// silent, or answers with an error that may pass, such as LOADING. After that it cannot be used.
class Connection {
 public:
  /// Throws RunError if the login is refused.
  Connection(const Address& address, const Login& login, std::chrono::milliseconds timeout);

  const Address& address() const { return address_; }

  /// `commands` are encoded as Pipeline does it.
  void queue(std::string_view commands);
  void flush();
  Reply receive(Arena& arena);
  /// One round trip. The reply lasts until the next call().
  Reply call(std::initializer_list<std::string_view> words);

  /// Throws the RunError for an error that the caller has no use for.
  [[noreturn]] void refuse(const Reply& error) const;

 private:
  void log_in(const Login& login);
  [[noreturn]] void fail() const;

  Address address_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  Arena arena_;
};

}  // namespace widen::redis
