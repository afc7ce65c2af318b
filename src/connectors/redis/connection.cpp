#include "connectors/redis/connection.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "connectors/redis/pipeline.h"
#include "data/error.h"

namespace widen::redis {
namespace {

constexpr auto kPassingErrors = std::to_array<std::string_view>(
    {"LOADING ", "BUSY ", "READONLY ", "MASTERDOWN ", "CLUSTERDOWN ", "TRYAGAIN ", "NOREPLICAS ", "MISCONF ",
     "OOM ", "ERR max number of clients"});

bool may_pass(const Reply& error) {
  const bool wraps_cause = error.is("EXECABORT") || error.is("ERR Error running script");
  return std::ranges::any_of(kPassingErrors, [&](std::string_view code) {
    return wraps_cause ? error.text.find(code) != std::string_view::npos : error.is(code);
  });
}

template <typename T>
std::span<T> allocate(const redisReadTask* task, size_t count) {
  return {std::pmr::polymorphic_allocator<T>(static_cast<Arena*>(task->privdata)).allocate(count), count};
}

void* place(const redisReadTask* task, const Reply& reply) {
  const auto* parent = task->parent != nullptr ? static_cast<Reply*>(task->parent->obj) : nullptr;
  return std::construct_at(parent ? &parent->elements[task->idx] : allocate<Reply>(task, 1).data(), reply);
}

/// Has hiredis build replies in the Arena that is its reader's private data.
redisReplyObjectFunctions reply_builder = {
    .createString =
        [](const redisReadTask* task, char* bytes, size_t size) {
          char* copy = allocate<char>(task, size).data();
          std::copy_n(bytes, size, copy);
          return place(task, {.text = {copy, size}, .is_error = task->type == REDIS_REPLY_ERROR});
        },
    .createArray = [](const redisReadTask* task,
                      auto size) { return place(task, {.elements = allocate<Reply>(task, size)}); },
    .createInteger = [](const redisReadTask* task,
                        long long number) { return place(task, {.number = number}); },
    .createNil = [](const redisReadTask* task) { return place(task, {}); },
    .freeObject = [](void* /*reply*/) {}};

timeval as_timeval(std::chrono::milliseconds time) {
  return {time.count() / 1000, time.count() % 1000 * 1000};
}

}  // namespace

std::string Address::name() const { return fmt::format("Redis at {}:{}", host, port); }

Connection::Connection(const Address& address, const Login& login, std::chrono::milliseconds timeout)
    : address_(address),
      context_(redisConnectWithTimeout(address.host.c_str(), address.port, as_timeval(timeout)), redisFree) {
  if (!context_) throw std::bad_alloc();
  if (context_->err != 0 || redisSetTimeout(context_.get(), as_timeval(timeout)) != REDIS_OK) fail();
  // Closing drops what was not sent yet. After a stall it could otherwise land behind newer writes.
  const linger drop_unsent{.l_onoff = 1, .l_linger = 0};
  setsockopt(context_->fd, SOL_SOCKET, SO_LINGER, &drop_unsent, sizeof drop_unsent);
  context_->reader->fn = &reply_builder;
  if (login != Login()) log_in(login);
}

void Connection::queue(std::string_view commands) {
  if (redisAppendFormattedCommand(context_.get(), commands.data(), commands.size()) != REDIS_OK) fail();
}

void Connection::flush() {
  for (int done = 0; done == 0;) {
    if (redisBufferWrite(context_.get(), &done) != REDIS_OK) fail();
  }
}

Reply Connection::receive(Arena& arena) {
  context_->reader->privdata = &arena;
  void* received = nullptr;
  if (redisGetReply(context_.get(), &received) != REDIS_OK) fail();
  const Reply& reply = *static_cast<Reply*>(received);
  if (reply.is_error && may_pass(reply))
    throw Unavailable(fmt::format("{}: {}", address_.name(), reply.text));
  return reply;
}

Reply Connection::call(std::initializer_list<std::string_view> words) {
  Pipeline pipeline;
  pipeline.begin_request("");
  pipeline.add_command(words);
  queue(pipeline[0].bytes);
  arena_.release();
  return receive(arena_);
}

void Connection::refuse(const Reply& error) const {
  if (error.is("NOAUTH")) throw RunError(address_.name() + " asks for a password, and the table gives none.");
  throw RunError(fmt::format("{}: {}", address_.name(), error.text));
}

void Connection::log_in(const Login& login) {
  const Reply reply = login.username.empty() ? call({"AUTH", login.password})
                                             : call({"AUTH", login.username, login.password});
  if (!reply.is_error) return;
  // The server's own words may repeat the password.
  const bool has_none = reply.text.find("without any password configured") != std::string_view::npos;
  throw RunError(fmt::format("{} refuses the login: {}.", address_.name(),
                             has_none ? "it has no password" : "the user name or the password is wrong"));
}

void Connection::fail() const {
  const bool timed_out = context_->err == REDIS_ERR_IO && errno == EAGAIN;
  const std::string message =
      fmt::format("{}: {}", address_.name(), timed_out ? "no answer within 'timeout'" : context_->errstr);
  if (context_->err == REDIS_ERR_PROTOCOL) throw RunError(message + ". Is that the port of a Redis server?");
  throw Unavailable(message);
}

}  // namespace widen::redis
