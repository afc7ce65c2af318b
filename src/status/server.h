#pragma once

#include <memory>
#include <thread>

#include "status/address.h"

namespace httplib {
class Server;
}

namespace widen::status {

class Board;

/// Answers on threads of its own, for as long as it lives. No request changes anything.
class Server {
 public:
  /// Throws RunError if it cannot listen there.
  Server(Address address, const Board& board);
  ~Server();

 private:
  std::unique_ptr<httplib::Server> http_;
  std::thread thread_;
};

}  // namespace widen::status
