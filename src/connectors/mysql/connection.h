#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/error.h"
#include "formats/mysql/tokens.h"

struct st_mysql;

namespace widen::mysql {

/// With TLS, the server's certificate and host name are always verified.
struct Tls {
  /// Paths of PEM files. Without `ca`, the system's authorities are trusted.
  std::string ca;
  std::string certificate;
  std::string key;

  bool operator==(const Tls&) const = default;
};

struct Endpoint {
  std::string host;
  unsigned port = 3306;
  std::string user;
  std::string password;
  std::optional<Tls> tls;
  std::chrono::seconds connect_timeout{30};
  /// How long the server may stay silent before it counts as gone.
  std::chrono::seconds reply_timeout{120};

  bool operator==(const Endpoint&) const = default;
  /// "MySQL at host:port", for messages.
  std::string name() const;
};

/// An error with its number from mysqld_error.h or errmsg.h.
template <typename Kind>
struct NumberedError : Kind {
  NumberedError(const std::string& message, unsigned number) : Kind(message), code(number) {}
  unsigned code;
};
/// Such as a wrong password, a missing grant or wrong SQL.
using LastingError = NumberedError<RunError>;
/// Such as a lost connection, a deadlock or a lock timeout.
using PassingError = NumberedError<Unavailable>;

/// A session in utf8mb4 and UTC. Methods throw LastingError or PassingError. It never reconnects.
class Connection {
 public:
  /// A NULL is a view whose data() is null.
  using RowView = std::span<const std::string_view>;
  /// A NULL is the empty string.
  using Row = std::vector<std::string>;

  explicit Connection(const Endpoint& endpoint);

  const std::string& name() const { return name_; }
  bool is_mariadb() const;
  /// Such as 80402 for 8.4.2.
  unsigned long version() const;

  /// Returns the number of affected rows.
  uint64_t execute(std::string_view statement);
  std::vector<Row> query(std::string_view statement);
  /// The first column of the first row, or "" if there is none.
  std::string value(std::string_view statement);
  /// Hands over each row as it arrives. The views last until `consume` returns.
  void stream(std::string_view statement, const std::function<void(RowView)>& consume);

  /// A string literal, right under the session's sql_mode.
  std::string quote(std::string_view text) const;

  /// For commands that the client library does not know. A packet lasts until the next is read.
  void send_command(uint8_t command, std::string_view payload);
  std::string_view read_packet();
  /// For shutdown(2) from another thread. The library closes it when the connection fails.
  int socket() const;

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  bool connected_ = false;
};

}  // namespace widen::mysql
