#include "connectors/mysql/binlog/stream.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include "connectors/mysql/binlog/compression.h"

namespace widen::mysql {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostReceivedBytes = 4 << 20;
constexpr size_t kChecksumSize = 4;
/// Heartbeats move the position past what the server leaves out, and show that it is alive.
constexpr std::chrono::nanoseconds kHeartbeatPeriod = 250ms;

}  // namespace

BinlogStream::BinlogStream(const Endpoint& endpoint, const LogPosition& from, uint32_t server_id)
    : connection_(endpoint) {
  request(from, server_id);
  socket_ = dup(connection_.socket());
  receiver_ = std::thread([this] {
    try {
      receive();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

BinlogStream::~BinlogStream() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }
  shutdown(socket_, SHUT_RD);
  receiver_.join();
  close(socket_);
}

std::optional<Event> BinlogStream::next(Clock::time_point deadline) {
  if (unread_.done()) {
    // While events trickle in, let some gather: waking for each costs more than decoding it.
    if (!taken_.empty() && taken_.size() < kMostReceivedBytes / 16) std::this_thread::sleep_for(500us);
    taken_.clear();
    std::unique_lock lock(mutex_);
    if (Clock::now() >= deadline) return std::nullopt;
    if (!changed_.wait_until(lock, deadline, [&] { return !received_.empty() || failure_; }))
      return std::nullopt;
    if (received_.empty()) std::rethrow_exception(failure_);
    taken_.swap(received_);
    unread_ = ByteReader(taken_);
    changed_.notify_all();
  }
  return Event::read(unread_);
}

void BinlogStream::request(const LogPosition& from, uint32_t server_id) {
  constexpr uint8_t kDump = 0x12;
  constexpr uint8_t kDumpAfterGtids = 0x1e;
  constexpr uint64_t kFirstEvent = 4;
  constexpr uint16_t kSendAnnotations = 2;
  // The write timeout is long so that the server waits while a target is down.
  connection_.execute(
      fmt::format("SET @master_binlog_checksum = @@global.binlog_checksum, "
                  "@source_binlog_checksum = @@global.binlog_checksum, @master_heartbeat_period = {0}, "
                  "@source_heartbeat_period = {0}, @mariadb_slave_capability = 4, "
                  "net_write_timeout = 3600",
                  kHeartbeatPeriod.count()));
  checksums_ = connection_.value("SELECT @master_binlog_checksum") != "NONE";

  std::string payload;
  if (from.gtids && !connection_.is_mariadb()) {
    const std::string gtids = from.gtids->encoded();
    append_little_endian(0, 2, payload);  // flags
    append_little_endian(server_id, 4, payload);
    append_little_endian(0, 4, payload);  // no file name
    append_little_endian(kFirstEvent, 8, payload);
    append_little_endian(gtids.size(), 4, payload);
    connection_.send_command(kDumpAfterGtids, payload + gtids);
    return;
  }
  if (from.gtids) connection_.execute("SET @slave_connect_state = " + connection_.quote(from.gtids->text()));
  append_little_endian(from.gtids ? kFirstEvent : from.at.offset, 4, payload);
  append_little_endian(connection_.is_mariadb() ? kSendAnnotations : 0, 2, payload);  // flags
  append_little_endian(server_id, 4, payload);
  connection_.send_command(kDump, payload + (from.gtids ? "" : from.at.file));
}

void BinlogStream::receive() {
  const std::function<void(const Event&)> consume = [this](const Event& event) { enqueue(event); };
  while (true) {
    const std::string_view packet = connection_.read_packet();
    if (!packet.starts_with('\0')) throw Unavailable(connection_.name() + " has stopped sending its binlog");
    unpack(verify(packet.substr(1)), consume);
  }
}

Event BinlogStream::verify(std::string_view bytes) {
  ByteReader in(bytes);
  Event event = Event::read(in);
  if (event.type == EventType::FormatDescription) {
    // Each file says whether it has checksums, in the byte before the place of this event's own.
    checksums_ = ByteReader(event.body).bytes(event.body.size() - kChecksumSize).ends_with('\1');
  } else if (checksums_) {
    event.body = ByteReader(event.body).bytes(event.body.size() - kChecksumSize);
    const size_t covered = Event::kHeaderSize + event.body.size();
    if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), covered) !=
        load<uint32_t>(&bytes[covered])) {
      throw RunError("an event has a wrong checksum.");
    }
  }
  return event;
}

void BinlogStream::enqueue(const Event& event) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return received_.size() < kMostReceivedBytes || closing_; });
  if (closing_) throw Unavailable("the binlog stream is closed");
  if (received_.empty()) changed_.notify_all();
  event.append_to(received_);
}

}  // namespace widen::mysql
