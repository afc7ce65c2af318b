#include "upkeep/requests.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>

#include "data/error.h"
#include "data/log.h"

namespace widen::upkeep {
namespace {

constexpr const char* kName = "socket";

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  int get() const { return number_; }

 private:
  int number_;
};

/// A socket's path may have only 107 bytes, so the folder is named by a descriptor.
bool at_socket(const std::filesystem::path& folder, int socket,
               int (*call)(int, const sockaddr*, socklen_t)) {
  const Descriptor opened(open(folder.c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(address.sun_path, "/proc/self/fd/{}/{}", opened.get(), kName);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// Each side sends one message: a digit, then a text up to the end of the stream.

void send_message(int socket, int kind, const std::string& text) {
  const std::string message = std::to_string(kind) + text;
  send(socket, message.data(), message.size(), MSG_NOSIGNAL);
  shutdown(socket, SHUT_WR);
}

std::string receive_message(int socket) {
  std::string message;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = recv(socket, block.data(), block.size(), 0)) > 0;)
    message.append(block.data(), size);
  return message;
}

}  // namespace

Listener::Listener(std::filesystem::path folder)
    : folder_(std::move(folder)), socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  unlink((folder_ / kName).c_str());
  if (fchmod(socket_, S_IRUSR | S_IWUSR) != 0 || !at_socket(folder_, socket_, bind) ||
      listen(socket_, SOMAXCONN) != 0) {
    log::warn("cannot listen in {}: {}. `verify` and `rebuild` will work only while this is stopped",
              folder_.string(), std::strerror(errno));
  }
}

Listener::~Listener() {
  unlink((folder_ / kName).c_str());
  close(socket_);
}

std::optional<Request> Listener::take() const {
  const auto caller = std::make_shared<Descriptor>(accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC));
  if (caller->get() < 0) return std::nullopt;
  const timeval patience{.tv_sec = 2};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(caller->get(), SOL_SOCKET, option, &patience, sizeof patience);
  const std::string message = receive_message(caller->get());
  const auto task = static_cast<Task>(message[0] - '0');
  if (task != Task::Verify && task != Task::Repair && task != Task::Rebuild) return std::nullopt;
  return Request{task, message.substr(1), [caller](const Answer& answer) {
                   send_message(caller->get(), static_cast<int>(answer.outcome), answer.text);
                 }};
}

std::optional<Answer> hand_over(const std::filesystem::path& folder, Task task,
                                const std::filesystem::path& file) {
  const Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!at_socket(folder, connection.get(), connect)) return std::nullopt;
  send_message(connection.get(), static_cast<int>(task), std::filesystem::absolute(file));
  log::info("handed to the widen that is running on {}, which logs how it goes", folder.string());
  const std::string message = receive_message(connection.get());
  if (message.empty()) {
    throw RunError(
        "the running widen has ended before it was through.\n  Give the command again. A rebuild goes on "
        "where it was.");
  }
  return Answer{static_cast<Answer::Outcome>(message[0] - '0'), message.substr(1)};
}

}  // namespace widen::upkeep
