#include "connectors/redis/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "data/error.h"

namespace widen::redis {
namespace {

constexpr std::string_view kAsking = "*1\r\n$6\r\nASKING\r\n";
/// While a slot changes hands, two nodes may point at each other.
constexpr int kMostRedirects = 16;

int port_of(std::string_view text) { return std::atoi(std::string(text).c_str()); }

/// The first error among the next replies, or in a transaction's results. Else the last reply.
Reply receive(Connection& connection, size_t commands, Arena& arena) {
  Reply result;
  for (size_t i = 0; i < commands; ++i) {
    const Reply reply = connection.receive(arena);
    if (!result.is_error) result = reply;
  }
  const auto failed = std::ranges::find_if(result.elements, &Reply::is_error);
  return failed != result.elements.end() ? *failed : result;
}

}  // namespace

void Client::connect() {
  std::vector<Address> candidates = known_nodes_;
  candidates.insert(candidates.end(), deployment_.addresses.begin(), deployment_.addresses.end());
  for (const Address& address : candidates) {
    try {
      return connect_through(address);
    } catch (const Unavailable&) {
      if (&address == &candidates.back()) throw;
    }
  }
}

void Client::connect_through(const Address& address) {
  nodes_.clear();
  if (!deployment_.master_name.empty())
    sentinel_.emplace(address, deployment_.sentinel_login, deployment_.timeout);
  nodes_.emplace_back().address = sentinel_ ? ask_for_master() : address;
  load_slots(connection_to(0));
}

Address Client::ask_for_master() {
  const Reply reply = sentinel_->call({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", deployment_.master_name});
  if (reply.is_error) sentinel_->refuse(reply);
  if (reply.elements.size() != 2) {
    throw RunError(fmt::format("{} watches no master named {}.\n  Check 'master.name'.",
                               sentinel_->address().name(), excerpt(deployment_.master_name)));
  }
  return {std::string(reply.elements[0].text), port_of(reply.elements[1].text)};
}

// A slot that no node has stays with the first, which answers CLUSTERDOWN for it.
void Client::load_slots(Connection& connection) {
  enum { kFirstSlot, kLastSlot, kMaster };
  const Reply ranges = connection.call({"CLUSTER", "SLOTS"});
  if (ranges.is("NOAUTH") || ranges.is("DENIED")) connection.refuse(ranges);
  is_cluster_ = !ranges.is_error;
  node_of_slot_.assign(kSlots, 0);
  known_nodes_.clear();
  for (const Reply& range : ranges.elements) {
    const std::span<const Reply> parts = range.elements;
    if (parts.size() <= kMaster || parts[kMaster].elements.size() < 2) continue;
    const std::span<const Reply> master = parts[kMaster].elements;
    const uint16_t node = node_at(master[0].text, static_cast<int>(master[1].number), connection.address());
    const size_t end = std::min<size_t>(parts[kLastSlot].number + 1, kSlots);
    for (size_t slot = parts[kFirstSlot].number; slot < end; ++slot) node_of_slot_[slot] = node;
  }
  if (!is_cluster_) return;
  for (const Node& node : nodes_) known_nodes_.push_back(node.address);
}

/// A node that gives no host means the one by which it was reached.
uint16_t Client::node_at(std::string_view host, int port, const Address& asked) {
  const Address address{host.empty() ? asked.host : std::string(host), port};
  const size_t node = std::ranges::find(nodes_, address, &Node::address) - nodes_.begin();
  if (node == nodes_.size()) nodes_.emplace_back().address = address;
  return node;
}

Connection& Client::connection_to(size_t node) {
  std::optional<Connection>& connection = nodes_[node].connection;
  if (connection) return *connection;
  connection.emplace(nodes_[node].address, deployment_.login, deployment_.timeout);
  if (deployment_.database != 0) {
    const Reply reply = connection->call({"SELECT", std::to_string(deployment_.database)});
    if (reply.is_error) connection->refuse(reply);
  }
  return *connection;
}

std::vector<Reply> Client::run(const Pipeline& pipeline, Arena& arena) {
  std::vector<Reply> replies(pipeline.size());
  std::vector<Route> routes;
  for (uint32_t i = 0; i < pipeline.size(); ++i) routes.push_back({i, node_of_slot_[pipeline[i].slot]});
  for (int redirects = 0; !routes.empty(); ++redirects) {
    if (redirects > kMostRedirects) throw Unavailable("the cluster's nodes do not agree on who has a slot");
    send(pipeline, routes);
    for (const Route& route : std::exchange(routes, {})) {
      const Pipeline::Request request = pipeline[route.request];
      Connection& connection = connection_to(route.node);
      const Reply reply = receive(connection, request.commands + (route.is_asking ? 1 : 0), arena);
      if (reply.is("MOVED ") || reply.is("ASK ") || reply.is("CROSSSLOT ")) {
        routes.push_back(follow(reply, route, request.slot));
      } else if (reply.is_error && reply.text.find("WRONGTYPE") == std::string_view::npos) {
        connection.refuse(reply);
      }
      replies[route.request] = reply;
    }
  }
  // For some seconds after a failover the old master goes on taking writes, which are then lost.
  if (sentinel_ && ask_for_master() != nodes_[0].address)
    throw Unavailable(nodes_[0].address.name() + " is no longer the master");
  return replies;
}

void Client::scan(std::string_view prefix, const std::function<void(std::span<const Reply>)>& visit) {
  std::string pattern;
  for (const char c : prefix) pattern += {'\\', c};
  pattern += '*';
  for (const uint16_t node : std::set(node_of_slot_.begin(), node_of_slot_.end())) {
    std::string cursor = "0";
    do {
      Connection& connection = connection_to(node);
      const Reply reply = connection.call({"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"});
      if (reply.is_error || reply.elements.size() != 2) connection.refuse(reply);
      cursor = reply.elements[0].text;
      visit(reply.elements[1].elements);
    } while (cursor != "0");
  }
}

/// All nodes get their requests before any reply is read, so that they work at the same time.
void Client::send(const Pipeline& pipeline, const std::vector<Route>& routes) {
  for (const Route& route : routes) {
    Connection& connection = connection_to(route.node);
    if (route.is_asking) connection.queue(kAsking);
    connection.queue(pipeline[route.request].bytes);
  }
  for (Node& node : nodes_) {
    if (node.connection) node.connection->flush();
  }
}

/// `redirect` is like "MOVED 3999 host:6381".
Client::Route Client::follow(const Reply& redirect, const Route& route, size_t slot) {
  const Address& asked = nodes_[route.node].address;
  if (!is_cluster_) {
    throw RunError(
        fmt::format("{} is in a cluster, but the user may not ask for its slots.\n"
                    "  Add +cluster|slots and +asking to the user's ACL.",
                    asked.name()));
  }
  const std::string_view place = redirect.text.substr(redirect.text.rfind(' ') + 1);
  const size_t colon = place.rfind(':');
  if (colon == std::string_view::npos) connection_to(route.node).refuse(redirect);
  const uint16_t node = node_at(place.substr(0, colon), port_of(place.substr(colon + 1)), asked);
  if (redirect.is("MOVED ")) node_of_slot_[slot] = node;
  return {route.request, node, redirect.is("ASK ")};
}

}  // namespace widen::redis
