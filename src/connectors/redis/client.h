#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connectors/redis/connection.h"
#include "connectors/redis/pipeline.h"

namespace widen::redis {

/// One server, a cluster, or a master that sentinels watch.
struct Deployment {
  /// Of servers, or of sentinels if there is a `master_name`. The first that answers is used.
  std::vector<Address> addresses;
  Login login;
  int64_t database = 0;
  std::string master_name;
  Login sentinel_login;
  std::chrono::milliseconds timeout;
};

/// Sends each request to the node that has its key. It never reconnects by itself, so that a caller who
/// writes in stages knows when an earlier stage may be lost: after Unavailable, call connect().
class Client {
 public:
  explicit Client(Deployment deployment) : deployment_(std::move(deployment)) {}

  void connect();
  bool is_cluster() const { return is_cluster_; }

  /// The reply to each request's last command. The only error among them is WRONGTYPE; any other is thrown.
  /// Requests may run in any order.
  std::vector<Reply> run(const Pipeline& pipeline, Arena& arena);
  /// Visits the names of the keys that start with `prefix`, on all masters. A name may come twice.
  void scan(std::string_view prefix, const std::function<void(std::span<const Reply>)>& visit);

 private:
  struct Node {
    Address address;
    /// Made when it is first needed.
    std::optional<Connection> connection;
  };

  /// A request on its way.
  struct Route {
    uint32_t request;
    uint16_t node;
    /// The slot is moving to this node, which serves it only after ASKING.
    bool is_asking = false;
  };

  void connect_through(const Address& address);
  Address ask_for_master();
  void load_slots(Connection& connection);
  uint16_t node_at(std::string_view host, int port, const Address& asked);
  Connection& connection_to(size_t node);
  void send(const Pipeline& pipeline, const std::vector<Route>& routes);
  Route follow(const Reply& redirect, const Route& route, size_t slot);

  Deployment deployment_;
  std::optional<Connection> sentinel_;
  std::deque<Node> nodes_;
  std::vector<uint16_t> node_of_slot_;
  bool is_cluster_ = false;
  /// The cluster's nodes as last seen, in case those in the URL are gone.
  std::vector<Address> known_nodes_;
};

}  // namespace widen::redis
