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
#include <utility>

#include "connectors/clickhouse/syntax.h"

namespace widen::clickhouse {
namespace {

constexpr long kSilentSeconds = 120;
constexpr long kWithoutLimit = 0;

// These are sent with requests, whatever the user's profile says.
constexpr std::string_view kDownloadSettings =
    "default_format=Native&low_cardinality_allow_in_native_format=0&max_block_size=16384"
    "&max_execution_time=0&skip_unavailable_shards=0&enable_http_compression=1";
constexpr std::string_view kChangeSettings =
    "&replace_running_query=1&max_execution_time=0&mutations_sync=1&max_table_size_to_drop=0";
constexpr std::string_view kServerSettings =
    "default_format=TabSeparated"
    "&wait_end_of_query=1"                 // a late failure still gets an error status
    "&async_insert=0"                      // a reply means that the rows are stored
    "&insert_distributed_sync=1"           // on every shard
    "&skip_unavailable_shards=0"           // a shard that is down is an outage
    "&input_format_skip_unknown_fields=0"  // a missing column is an error
    "&max_partitions_per_insert_block=0";  // a repair may touch every partition

/// ClickHouse's codes for failures that pass.
constexpr std::array kPassingFailures = {
    3,    // UNEXPECTED_END_OF_FILE
    32,   // ATTEMPT_TO_READ_AFTER_EOF
    33,   // CANNOT_READ_ALL_DATA
    159,  // TIMEOUT_EXCEEDED
    198,  // DNS_ERROR
    201,  // QUOTA_EXCEEDED
    202,  // TOO_MANY_SIMULTANEOUS_QUERIES
    209,  // SOCKET_TIMEOUT
    210,  // NETWORK_ERROR
    216,  // QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING
    236,  // ABORTED
    241,  // MEMORY_LIMIT_EXCEEDED
    242,  // TABLE_IS_READ_ONLY
    243,  // NOT_ENOUGH_SPACE
    252,  // TOO_MANY_PARTS
    279,  // ALL_CONNECTION_TRIES_FAILED
    285,  // TOO_FEW_LIVE_REPLICAS
    286,  // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
    319,  // UNKNOWN_STATUS_OF_INSERT
    394,  // QUERY_WAS_CANCELLED
    439,  // CANNOT_SCHEDULE_TASK
    473,  // DEADLOCK_AVOIDED
    499,  // S3_ERROR
    519,  // NO_REMOTE_SHARD_AVAILABLE
    745,  // SERVER_OVERLOADED
    999,  // KEEPER_EXCEPTION
};
constexpr std::array kLoginFailures = {192, 193, 194, 516};

size_t append_reply(char* data, size_t /*one*/, size_t size, void* reply) {
  static_cast<std::string*>(reply)->append(data, size);
  return size;
}

size_t note_header(char* line, size_t /*one*/, size_t size, void* has_whole_head) {
  *static_cast<bool*>(has_whole_head) = size > 0 && size <= 2 && line[size - 1] == '\n';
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

Client::Client(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      curl_(new_handle(), curl_easy_cleanup),
      headers_(nullptr, curl_slist_free_all) {
  constexpr long kConnectSeconds = 10;
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_USERNAME, endpoint_.username.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, endpoint_.password.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");  // the login goes to the named server, whatever $http_proxy says
  if (!endpoint_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint_.ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_reply);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, note_header);
}

Client::Rows Client::query(const std::string& statement) {
  const std::string reply = post(statement, false, kServerSettings, kSilentSeconds);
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
    post(request, false, kServerSettings, kSilentSeconds);
    return;
  }
  compressed_.resize(LZ4F_compressFrameBound(request.size(), nullptr));
  compressed_.resize(
      LZ4F_compressFrame(compressed_.data(), compressed_.size(), request.data(), request.size(), nullptr));
  post(compressed_, true, kServerSettings, kSilentSeconds);
}

void Client::change(const std::string& table, const std::string& statement) {
  post(statement, false,
       fmt::format("{}{}&query_id=widen-{}", kServerSettings, kChangeSettings, digest(table)), kWithoutLimit);
}

/// Over loopback, copying is faster than lz4.
bool Client::compression_pays() const {
  if (endpoint_.compression != Compression::UnlessLocal) return endpoint_.compression == Compression::Lz4;
  const char* address = nullptr;
  curl_easy_getinfo(curl_.get(), CURLINFO_PRIMARY_IP, &address);
  const std::string_view peer = address != nullptr ? address : "";
  return !peer.starts_with("127.") && peer != "::1";
}

void Client::prepare(std::span<const char> body, bool is_compressed, std::string_view settings,
                     long silent_seconds, std::string& reply) {
  CURL* curl = curl_.get();
  headers_.reset(curl_slist_append(nullptr, "Content-Type: application/octet-stream"));
  curl_slist_append(headers_.get(), "Expect:");  // saves a round trip
  if (is_compressed) curl_slist_append(headers_.get(), "Content-Encoding: lz4");
  curl_easy_setopt(curl, CURLOPT_URL, fmt::format("{}?{}", endpoint_.url, settings).c_str());
  const bool is_download = settings == kDownloadSettings;
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, is_download && compression_pays() ? "zstd" : nullptr);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, silent_seconds);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
  has_whole_head_ = false;
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &has_whole_head_);
}

std::string Client::post(std::span<const char> body, bool is_compressed, std::string_view settings,
                         long silent_seconds) {
  std::string reply;
  prepare(body, is_compressed, settings, silent_seconds, reply);
  check(curl_easy_perform(curl_.get()), reply);
  return reply;
}

void Client::check(int result, const std::string& reply) const {
  CURL* curl = curl_.get();
  // libcurl takes a reply that breaks off among its headers for a whole one with no body.
  if (result == CURLE_OK && !has_whole_head_) result = CURLE_PARTIAL_FILE;
  if (result != CURLE_OK) {
    const std::string message =
        fmt::format("ClickHouse at {}: {}", endpoint_.url, curl_easy_strerror(static_cast<CURLcode>(result)));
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

Download::Download(Client& client, std::string statement)
    : client_(client),
      statement_(std::move(statement)),
      transfers_(curl_multi_init(), [](void* transfers) { curl_multi_cleanup(transfers); }) {
  client_.prepare(statement_, false, kDownloadSettings, kSilentSeconds, arrived_);
  curl_multi_add_handle(transfers_.get(), client_.curl_.get());
}

Download::~Download() { curl_multi_remove_handle(transfers_.get(), client_.curl_.get()); }

void Download::receive(size_t bytes) {
  constexpr int kPollMillis = 1000;
  arrived_.erase(0, std::exchange(taken_, 0));
  while (!has_ended_) {
    int count = 0;
    curl_multi_perform(transfers_.get(), &count);
    if (const CURLMsg* end = curl_multi_info_read(transfers_.get(), &count)) {
      has_ended_ = true;
      return client_.check(end->data.result, arrived_);
    }
    long status = 0;
    curl_easy_getinfo(client_.curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status == 200 && arrived_.size() >= bytes) return;
    curl_multi_poll(transfers_.get(), nullptr, 0, kPollMillis, nullptr);
  }
}

}  // namespace widen::clickhouse
