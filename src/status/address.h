#pragma once

#include <string>

namespace widen::status {

struct Address {
  /// Without brackets.
  std::string host;
  /// 0 for any that is free.
  int port = 0;

  /// "PORT", ":PORT", "HOST:PORT" or "[HOST]:PORT". Without a host it is loopback. Throws UsageError.
  static Address parse(const std::string& text);
  std::string text() const;
};

/// Whether a host, with or without a port, is this machine whatever DNS says.
bool is_loopback(const std::string& host);

}  // namespace widen::status
