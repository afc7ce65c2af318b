#include "status/server.h"

#include <absl/strings/str_join.h>
#include <httplib.h>

#include "status/board.h"
#include "status/documents.h"
#include "status/page/files.h"

namespace widen::status {
namespace {

using httplib::Request;
using httplib::Response;
using Handling = httplib::Server::HandlerResponse;

constexpr const char* kText = "text/plain; charset=utf-8";

void answer(Response& response, int code, const std::string& line) {
  response.status = code;
  response.set_content(line + "\n", kText);
}

Handling admit(const Request& request, Response& response, bool is_local) {
  if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    answer(response, 405, "The status is read-only.");
  } else if (is_local && request.has_header("Host") && !is_loopback(request.get_header_value("Host"))) {
    // A web page could point its own host name at loopback, and so read the answer.
    answer(response, 403, "widen listens on loopback, so call it localhost or 127.0.0.1.");
  } else {
    return Handling::Unhandled;
  }
  return Handling::Handled;
}

bool is_proxied(const Request& request) {
  return request.has_header("Forwarded") || request.has_header("X-Forwarded-For") ||
         request.has_header("X-Real-IP") || request.has_header("Via");
}

void add_routes(httplib::Server& http, const Board& board, bool is_local) {
  http.set_pre_routing_handler(
      [=](const Request& request, Response& response) { return admit(request, response, is_local); });
  http.set_default_headers(
      {{"Cache-Control", "no-store"},
       {"X-Content-Type-Options", "nosniff"},
       {"Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'"}});
  const auto file = [&](const char* pattern, const char* text, const std::string& type) {
    http.Get(pattern, [=](const Request& /*request*/, Response& response) {
      response.set_content(text, type + "; charset=utf-8");
    });
  };
  file("/", kPageHtml, "text/html");
  file(R"(/page\.css)", kPageCss, "text/css");
  file(R"(/page\.js)", kPageJs, "text/javascript");

  http.Get("/api/status", [&board, is_local](const Request& request, Response& response) {
    const Contents contents = is_local && !is_proxied(request) ? Contents::Shown : Contents::Hidden;
    // With the charset, the library does not compress it, which would take longer than making it.
    response.set_content(as_json(board.read(), contents), "application/json; charset=utf-8");
  });
  http.Get("/metrics", [&board](const Request& /*request*/, Response& response) {
    response.set_content(as_metrics(board.read()), "text/plain; version=0.0.4; charset=utf-8");
  });
  http.Get("/healthz", [&board](const Request& /*request*/, Response& response) {
    const std::vector<std::string> faults = board.read().faults();
    faults.empty() ? answer(response, 200, "ok") : answer(response, 503, absl::StrJoin(faults, "\n"));
  });
}

}  // namespace

Server::Server(Address address, const Board& board) : http_(std::make_unique<httplib::Server>()) {
  add_routes(*http_, board, is_loopback(address.host));
  // An open connection holds a thread, and delays the exit.
  http_->set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(1);
  // The library's default would let a second process share the port.
  http_->set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  const int port = address.port == 0 ? http_->bind_to_any_port(address.host)
                                     : (http_->bind_to_port(address.host, address.port) ? address.port : -1);
  if (port < 0) {
    throw RunError(fmt::format(
        "cannot listen on {}.\n  Give --http a free port, and a host that is an address of this machine.",
        address.text()));
  }
  address.port = port;
  thread_ = std::thread([this] { http_->listen_after_bind(); });
  while (!http_->is_running()) std::this_thread::yield();  // until then, stop() does nothing
  log::info("the status page is at http://{}", address.text());
}

Server::~Server() {
  http_->stop();
  thread_.join();
}

}  // namespace widen::status
