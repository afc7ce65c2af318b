#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/mysql/binlog/bytes.h"

namespace widen::mysql {

enum class EventType : uint8_t {
  Query = 2,
  Stop = 3,
  Rotate = 4,
  IntVar = 5,
  AppendBlock = 9,
  DeleteFile = 11,
  Rand = 13,
  UserVar = 14,
  FormatDescription = 15,
  Xid = 16,
  BeginLoadQuery = 17,
  ExecuteLoadQuery = 18,
  TableMap = 19,
  WriteRowsV1 = 23,
  UpdateRowsV1 = 24,
  DeleteRowsV1 = 25,
  Incident = 26,
  Heartbeat = 27,
  RowsQuery = 29,
  WriteRows = 30,
  UpdateRows = 31,
  DeleteRows = 32,
  Gtid = 33,
  AnonymousGtid = 34,
  PreviousGtids = 35,
  TransactionContext = 36,
  ViewChange = 37,
  XaPrepare = 38,
  PartialUpdateRows = 39,
  TransactionPayload = 40,
  TaggedGtid = 42,

  // MariaDB's own.
  AnnotateRows = 160,
  BinlogCheckpoint = 161,
  MariaDbGtid = 162,
  GtidList = 163,
  StartEncryption = 164,
  CompressedQuery = 165,
  CompressedWriteRowsV1 = 166,
  CompressedUpdateRowsV1 = 167,
  CompressedDeleteRowsV1 = 168,
};

/// One event of the binlog, without its checksum.
struct Event {
  static constexpr size_t kHeaderSize = 19;
  /// The server says that a reader who does not know the type may skip it.
  static constexpr uint16_t kIgnorable = 0x80;
  /// Not the server's: see RowChange::may_replace.
  static constexpr uint16_t kMayReplace = 0x4000;

  uint32_t seconds = 0;
  EventType type{};
  uint32_t server_id = 0;
  /// The low 32 bits of the offset of the next event in the file, or 0.
  uint32_t end = 0;
  uint16_t flags = 0;
  std::string_view body;

  /// Passes one event in the binlog's own framing.
  static Event read(ByteReader& in) {
    ByteReader header(in.bytes(kHeaderSize));
    Event event;
    event.seconds = header.number(4);
    event.type = static_cast<EventType>(header.byte());
    event.server_id = header.number(4);
    const size_t size = header.number(4);
    event.end = header.number(4);
    event.flags = header.number(2);
    event.body = in.bytes(size - kHeaderSize);
    return event;
  }

  /// The size of the event that `header` starts.
  static size_t size_of(std::string_view header) { return load<uint32_t>(header.data() + 9); }

  void append_to(std::string& out) const {
    char header[kHeaderSize];
    store(header, seconds);
    store(header + 4, type);
    store(header + 5, server_id);
    store(header + 9, static_cast<uint32_t>(kHeaderSize + body.size()));
    store(header + 13, end);
    store(header + 17, flags);
    out.append(header, kHeaderSize).append(body);
  }
};

}  // namespace widen::mysql
