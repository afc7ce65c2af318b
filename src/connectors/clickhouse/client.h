#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connectors/clickhouse/settings.h"
#include "data/buffer.h"

struct curl_slist;

namespace widen::clickhouse {

/// ClickHouse read the statement and refused it.
class Refused : public RunError {
  using RunError::RunError;
};

/// One HTTP connection, which it opens again when it has to. Methods throw Unavailable for an outage or
/// an overload, and RunError for a wrong password or certificate.
class Client {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  explicit Client(Endpoint endpoint);

  /// If a connection breaks before the reply, libcurl may send the statement again: that must be harmless.
  Rows query(const std::string& statement);
  /// `request` is an INSERT statement, a line break and the data.
  void insert(std::span<const char> request);
  /// For a statement that changes a whole table, and may take hours. The server goes on with one whose
  /// client has died, so this first cancels any that is running for `table`.
  void change(const std::string& table, const std::string& statement);
  /// Cancels such a statement, so that `table` stays as it is seen next.
  void settle(const std::string& table) { change(table, "SELECT 1"); }

 private:
  friend class Download;

  void prepare(std::span<const char> body, bool is_compressed, std::string_view settings, long silent_seconds,
               std::string& reply);
  void check(int result, const std::string& reply) const;
  std::string post(std::span<const char> body, bool is_compressed, std::string_view settings,
                   long silent_seconds);
  [[noreturn]] void fail(long status, const std::string& reply) const;
  bool compression_pays() const;

  Endpoint endpoint_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_;
  Buffer<char> compressed_;
  bool has_whole_head_ = false;
};

/// The result of a SELECT in the Native format, which arrives only as fast as it is taken.
class Download {
 public:
  Download(Client& client, std::string statement);
  ~Download();

  /// What has arrived and was not taken: at least `bytes`, unless the whole result ends before that.
  std::string_view peek(size_t bytes) {
    if (arrived_.size() - taken_ < bytes) receive(bytes);
    return std::string_view(arrived_).substr(taken_);
  }
  void take(size_t bytes) { taken_ += bytes; }

 private:
  void receive(size_t bytes);

  Client& client_;
  std::string statement_;
  std::unique_ptr<void, void (*)(void*)> transfers_;
  std::string arrived_;
  size_t taken_ = 0;
  bool has_ended_ = false;
};

}  // namespace widen::clickhouse
