#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "connectors/mysql/binlog/event.h"
#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/connection.h"

namespace widen::mysql {

/// The events after a position, verified and uncompressed. A thread receives them, a few megabytes ahead,
/// because the client library's reads cannot be given a deadline.
class BinlogStream {
 public:
  using Clock = std::chrono::steady_clock;

  /// The server drops any other replica that has the same `server_id`.
  BinlogStream(const Endpoint& endpoint, const LogPosition& from, uint32_t server_id);
  ~BinlogStream();
  BinlogStream(const BinlogStream&) = delete;
  BinlogStream& operator=(const BinlogStream&) = delete;

  /// The event lasts until the next call. Nothing if `deadline` passes, though that is not noticed at once.
  /// A failure is thrown after all the events that came before it.
  std::optional<Event> next(Clock::time_point deadline);

 private:
  void request(const LogPosition& from, uint32_t server_id);
  void receive();
  Event verify(std::string_view bytes);
  void enqueue(const Event& event);

  Connection connection_;
  /// A copy of the connection's, which stays open until the destructor has shut it down.
  int socket_ = -1;
  bool checksums_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string received_;
  std::exception_ptr failure_;
  bool closing_ = false;

  std::string taken_;
  ByteReader unread_{""};
  std::thread receiver_;
};

}  // namespace widen::mysql
