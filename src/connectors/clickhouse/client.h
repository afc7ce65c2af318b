#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connectors/clickhouse/settings.h"
#include "data/buffer.h"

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

 private:
  std::string post(std::span<const char> body, bool is_compressed);
  [[noreturn]] void fail(long status, const std::string& reply) const;
  bool compression_pays() const;

  Endpoint endpoint_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  Buffer<char> compressed_;
};

}  // namespace widen::clickhouse
