#include "connectors/clickhouse/client.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <curl/curl.h>
#include <fmt/core.h>
#include <lz4frame.h>

#include <algorithm>
#include <array>

namespace widen::clickhouse {
namespace {

/// Sent with every request, whatever the user's profile says.
constexpr std::string_view kServerSettings =
    "default_format=TabSeparated"
    "&wait_end_of_query=1"                 // a late failure still gets an error status
    "&async_insert=0"                      // a reply means that the rows are stored
    "&input_format_skip_unknown_fields=0"  // a missing column is an error
    "&max_partitions_per_insert_block=0";  // a repair may touch every partition

/// ClickHouse's codes for failures that pass.
constexpr std::array kPassingFailures = {
    3,    // UNEXPECTED_END_OF_FILE
    33,   // CANNOT_READ_ALL_DATA
    159,  // TIMEOUT_EXCEEDED
    201,  // QUOTA_EXCEEDED
    202,  // TOO_MANY_SIMULTANEOUS_QUERIES
    209,  // SOCKET_TIMEOUT
    210,  // NETWORK_ERROR
    236,  // ABORTED
    241,  // MEMORY_LIMIT_EXCEEDED
    242,  // TABLE_IS_READ_ONLY
    243,  // NOT_ENOUGH_SPACE
    252,  // TOO_MANY_PARTS
    285,  // TOO_FEW_LIVE_REPLICAS
    319,  // UNKNOWN_STATUS_OF_INSERT
    394,  // QUERY_WAS_CANCELLED
    439,  // CANNOT_SCHEDULE_TASK
    473,  // DEADLOCK_AVOIDED
    499,  // S3_ERROR
    745,  // SERVER_OVERLOADED
    999,  // KEEPER_EXCEPTION
};
constexpr std::array kLoginFailures = {192, 193, 194, 516};

size_t append_reply(char* data, size_t /*one*/, size_t size, void* reply) {
  static_cast<std::string*>(reply)->append(data, size);
  return size;
}

CURL* new_handle() {
  [[maybe_unused]] static const CURLcode kOnce = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_easy_init();
}

/// 0 if the reply names no failure of ClickHouse's.
int exception_code(CURL* curl) {
  curl_header* header = nullptr;
  int code = 0;
  const bool found =
      curl_easy_header(curl, "X-ClickHouse-Exception-Code", 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
  return found && absl::SimpleAtoi(header->value, &code) ? code : 0;
}

}  // namespace

Client::Client(Endpoint endpoint) : endpoint_(std::move(endpoint)), curl_(new_handle(), curl_easy_cleanup) {
  constexpr long kConnectSeconds = 10;
  constexpr long kSilentSeconds = 120;
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_URL, fmt::format("{}?{}", endpoint_.url, kServerSettings).c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, endpoint_.username.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, endpoint_.password.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");  // the login goes to the named server, whatever $http_proxy says
  if (!endpoint_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint_.ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_reply);
}

Client::Rows Client::query(const std::string& statement) {
  const std::string reply = post(statement, false);
  Rows rows;
  for (const absl::string_view line : absl::StrSplit(reply, '\n')) {
    auto& row = rows.emplace_back();
    for (const absl::string_view field : absl::StrSplit(line, '\t'))
      absl::CUnescape(field, &row.emplace_back());
  }
  rows.pop_back();  // what follows the last line break
  return rows;
}

void Client::insert(std::span<const char> request) {
  if (!compression_pays()) {
    post(request, false);
    return;
  }
  compressed_.resize(LZ4F_compressFrameBound(request.size(), nullptr));
  compressed_.resize(
      LZ4F_compressFrame(compressed_.data(), compressed_.size(), request.data(), request.size(), nullptr));
  post(compressed_, true);
}

/// Over loopback, copying is faster than lz4.
bool Client::compression_pays() const {
  if (endpoint_.compression != Compression::UnlessLocal) return endpoint_.compression == Compression::Lz4;
  const char* address = nullptr;
  curl_easy_getinfo(curl_.get(), CURLINFO_PRIMARY_IP, &address);
  const std::string_view peer = address != nullptr ? address : "";
  return !peer.starts_with("127.") && peer != "::1";
}

std::string Client::post(std::span<const char> body, bool is_compressed) {
  CURL* curl = curl_.get();
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Content-Type: application/octet-stream"), curl_slist_free_all);
  curl_slist_append(headers.get(), "Expect:");  // saves a round trip
  if (is_compressed) curl_slist_append(headers.get(), "Content-Encoding: lz4");
  std::string reply;
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);

  const CURLcode result = curl_easy_perform(curl);
  if (result != CURLE_OK) {
    const std::string message =
        fmt::format("ClickHouse at {}: {}", endpoint_.url, curl_easy_strerror(result));
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
      throw RunError(message +
                     ".\n  Use the host name in its certificate, and give the certificate of a private "
                     "authority in 'properties.sslrootcert'.");
    }
    if (result == CURLE_URL_MALFORMAT) throw RunError(message);
    throw Unavailable(message);
  }
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (status != 200 || exception_code(curl) != 0) fail(status, reply);
  return reply;
}

void Client::fail(long status, const std::string& reply) const {
  const int code = exception_code(curl_.get());
  if (status == 401 || std::ranges::count(kLoginFailures, code) != 0) {
    throw RunError(
        fmt::format("ClickHouse at {} refused the login of {}.\n  Check 'username' and 'password'.",
                    endpoint_.url, excerpt(endpoint_.username)));
  }
  if (code == 0) {  // a proxy answered, or something that is not ClickHouse's HTTP port
    const std::string message =
        fmt::format("ClickHouse at {}: HTTP status {}, {}", endpoint_.url, status, excerpt(reply));
    if (status >= 500 || status == 408 || status == 429) throw Unavailable(message);
    throw RunError(message + ".\n  'url' must name ClickHouse's HTTP port, which is usually 8123 or 8443.");
  }
  constexpr size_t kLongestShown = 600;
  std::string message = fmt::format("ClickHouse at {}: {}", endpoint_.url, reply.substr(0, kLongestShown));
  absl::StripTrailingAsciiWhitespace(&message);
  if (std::ranges::count(kPassingFailures, code) != 0) throw Unavailable(message);
  throw Refused(message);
}

}  // namespace widen::clickhouse
