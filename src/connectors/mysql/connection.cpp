#include "connectors/mysql/connection.h"

#include <errmsg.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace widen::mysql {
namespace {

constexpr unsigned kMySqlQueryTimeout = 3024;
constexpr unsigned kMySqlIdleTimeout = 4031;

constexpr auto kPassingErrors = std::to_array<unsigned>(
    {CR_CONNECTION_ERROR,     CR_CONN_HOST_ERROR,      CR_UNKNOWN_HOST,          CR_SERVER_GONE_ERROR,
     CR_SERVER_LOST,          CR_SERVER_LOST_EXTENDED, CR_ERR_NET_READ,          CR_ERR_NET_WRITE,
     ER_CON_COUNT_ERROR,      ER_SERVER_SHUTDOWN,      ER_ABORTING_CONNECTION,   ER_NET_READ_ERROR,
     ER_NET_READ_INTERRUPTED, ER_NET_ERROR_ON_WRITE,   ER_NET_WRITE_INTERRUPTED, ER_TOO_MANY_USER_CONNECTIONS,
     ER_USER_LIMIT_REACHED,   ER_LOCK_WAIT_TIMEOUT,    ER_LOCK_DEADLOCK,         ER_QUERY_INTERRUPTED,
     ER_CONNECTION_KILLED,    ER_STATEMENT_TIMEOUT,    kMySqlQueryTimeout,       kMySqlIdleTimeout});

MYSQL* new_handle() {
  // mysql_init() would set the library up too, but not safely from several threads.
  static const bool ready = mysql_library_init(0, nullptr, nullptr) == 0;
  MYSQL* handle = ready ? mysql_init(nullptr) : nullptr;
  if (handle == nullptr) throw RunError("cannot set up the MySQL client library");
  return handle;
}

void set_option(MYSQL* handle, mysql_option option, unsigned value) { mysql_options(handle, option, &value); }

void require_tls(MYSQL* handle, const Tls& tls) {
  const auto path = [](const std::string& file) { return file.empty() ? nullptr : file.c_str(); };
  mysql_ssl_set(handle, path(tls.key), path(tls.certificate), path(tls.ca), nullptr, nullptr);
  // Only this option keeps the library from going on in plain text with a server that has no TLS.
  const my_bool verify = 1;
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
}

}  // namespace

std::string Endpoint::name() const { return fmt::format("MySQL at {}:{}", host, port); }

Connection::Connection(const Endpoint& endpoint)
    : name_(endpoint.name()), handle_(new_handle(), mysql_close) {
  MYSQL* handle = handle_.get();
  set_option(handle, MYSQL_OPT_PROTOCOL, MYSQL_PROTOCOL_TCP);  // also for "localhost"
  set_option(handle, MYSQL_OPT_LOCAL_INFILE, 0);
  set_option(handle, MYSQL_OPT_CONNECT_TIMEOUT, endpoint.connect_timeout.count());
  set_option(handle, MYSQL_OPT_READ_TIMEOUT, endpoint.reply_timeout.count());
  set_option(handle, MYSQL_OPT_WRITE_TIMEOUT, endpoint.reply_timeout.count());
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  if (endpoint.tls) require_tls(handle, *endpoint.tls);
  if (mysql_real_connect(handle, endpoint.host.c_str(), endpoint.user.c_str(), endpoint.password.c_str(),
                         nullptr, endpoint.port, nullptr, 0) == nullptr) {
    fail();
  }
  connected_ = true;
  execute("SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_select_limit = 18446744073709551615");
}

bool Connection::is_mariadb() const { return mariadb_connection(handle_.get()) != 0; }

unsigned long Connection::version() const { return mysql_get_server_version(handle_.get()); }

uint64_t Connection::execute(std::string_view statement) {
  stream(statement, [](RowView) {});
  return mysql_affected_rows(handle_.get());
}

std::vector<Connection::Row> Connection::query(std::string_view statement) {
  std::vector<Row> rows;
  stream(statement, [&](RowView row) { rows.emplace_back(row.begin(), row.end()); });
  return rows;
}

std::string Connection::value(std::string_view statement) {
  const std::vector<Row> rows = query(statement);
  return rows.empty() ? "" : rows[0][0];
}

void Connection::stream(std::string_view statement, const std::function<void(RowView)>& consume) {
  MYSQL* handle = handle_.get();
  if (mysql_real_query(handle, statement.data(), statement.size()) != 0) fail();
  if (mysql_field_count(handle) == 0) return;
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_use_result(handle), mysql_free_result);
  if (!result) fail();
  std::vector<std::string_view> row(mysql_num_fields(result.get()));
  while (MYSQL_ROW values = mysql_fetch_row(result.get())) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    for (size_t i = 0; i < row.size(); ++i) row[i] = {values[i], lengths[i]};
    consume(row);
  }
  // A compound statement ends with a status of its own.
  if (mysql_errno(handle) != 0 || (mysql_more_results(handle) != 0 && mysql_next_result(handle) != 0)) fail();
}

std::string Connection::quote(std::string_view text) const {
  std::string escaped(text.size() * 2 + 1, '\0');
  escaped.resize(mysql_real_escape_string(handle_.get(), escaped.data(), text.data(), text.size()));
  return "'" + escaped + "'";
}

void Connection::send_command(uint8_t command, std::string_view payload) {
  if (handle_->methods->db_command(handle_.get(), static_cast<enum_server_command>(command), payload.data(),
                                   payload.size(), /*skip_check=*/1, nullptr) != 0) {
    fail();
  }
}

std::string_view Connection::read_packet() {
  const unsigned long size = mysql_net_read_packet(handle_.get());
  if (size == packet_error) fail();
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

int Connection::socket() const { return mysql_get_socket(handle_.get()); }

void Connection::fail() const {
  const unsigned code = mysql_errno(handle_.get());
  const std::string message = fmt::format("{}: {} (error {})", name_, mysql_error(handle_.get()), code);
  // A refused certificate and a broken connection have the same code.
  static const RE2 kBroken("(?i)unexpected eof|reset by peer|broken pipe|timed out|temporarily|success");
  const bool is_broken_tls = code == CR_SSL_CONNECTION_ERROR &&
                             (connected_ || RE2::PartialMatch(mysql_error(handle_.get()), kBroken));
  if (std::ranges::count(kPassingErrors, code) != 0 || is_broken_tls) throw PassingError(message, code);
  const char* fix = code == ER_ACCESS_DENIED_ERROR ? "\n  Check 'username' and 'password'."
                    : code == ER_BAD_DB_ERROR      ? "\n  Mend its name, or make it with CREATE DATABASE."
                                                   : "";
  throw LastingError(message + fix, code);
}

}  // namespace widen::mysql
