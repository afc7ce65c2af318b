#include "connectors/mysql/binlog/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <memory>

namespace widen::mysql {
namespace {

/// MariaDB's format: a byte of flags, the plain size, and a zlib stream.
void append_inflated(std::string_view packed, std::string& out) {
  constexpr uint8_t kSizeBytes = 0x07;
  constexpr uint8_t kNoWrapper = 0x08;
  constexpr size_t kBestDeflateRatio = 1032;
  ByteReader in(packed);
  const uint8_t flags = in.byte();
  const uint64_t size = big_endian(in.bytes(flags & kSizeBytes));
  if (size > UINT32_MAX || size > kBestDeflateRatio * in.rest().size()) throw_damaged();
  out.resize(out.size() + size);

  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(in.rest().data());
  stream.avail_in = in.rest().size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + out.size() - size);
  stream.avail_out = size;
  if (inflateInit2(&stream, (flags & kNoWrapper) != 0 ? -MAX_WBITS : MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  const int result = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (result != Z_STREAM_END || stream.avail_out != 0) throw_damaged();
}

/// Passes what MariaDB leaves uncompressed at the start of an event, and returns the plain event's type.
EventType pass_plain_part(EventType type, ByteReader& in) {
  if (type == EventType::CompressedQuery) {
    in.bytes(8);
    const size_t database_size = in.byte();
    in.bytes(2);
    in.bytes(in.number(2) + database_size + 1);
    return EventType::Query;
  }
  in.bytes(8);
  const size_t bitmap_size = (in.packed_number() + 7) / 8;
  in.bytes(bitmap_size);
  if (type == EventType::CompressedWriteRowsV1) return EventType::WriteRowsV1;
  if (type == EventType::CompressedDeleteRowsV1) return EventType::DeleteRowsV1;
  in.bytes(bitmap_size);
  return EventType::UpdateRowsV1;
}

/// Consumes the whole events at the front of `bytes`, and returns the size of those.
size_t consume_whole_events(std::string_view bytes, uint32_t end,
                            const std::function<void(const Event&)>& consume) {
  ByteReader in(bytes);
  while (in.rest().size() >= Event::kHeaderSize && in.rest().size() >= Event::size_of(in.rest())) {
    Event inner = Event::read(in);
    inner.end = end;
    consume(inner);
  }
  return bytes.size() - in.rest().size();
}

void unpack_transaction(const Event& event, const std::function<void(const Event&)>& consume) {
  constexpr uint64_t kCompressionField = 2;
  constexpr uint64_t kZstd = 0;
  ByteReader in(event.body);
  bool compressed = false;
  while (const uint64_t field = in.packed_number()) {
    ByteReader value(in.bytes(in.packed_number()));
    if (field == kCompressionField) compressed = value.packed_number() == kZstd;
  }
  if (!compressed) {
    if (consume_whole_events(in.rest(), event.end, consume) != in.rest().size()) throw_damaged();
    return;
  }

  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer input{in.rest().data(), in.rest().size(), 0};
  Buffer<char> piece(ZSTD_DStreamOutSize());
  std::string plain;
  for (bool more = true; more;) {
    ZSTD_outBuffer output{piece.data(), piece.size(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(context.get(), &output, &input)) != 0) throw_damaged();
    plain.append(piece.data(), output.pos);
    plain.erase(0, consume_whole_events(plain, event.end, consume));
    more = input.pos < input.size || output.pos == output.size;
  }
  if (!plain.empty()) throw_damaged();
}

}  // namespace

void unpack(const Event& event, const std::function<void(const Event&)>& consume) {
  if (event.type == EventType::TransactionPayload) {
    unpack_transaction(event, consume);
  } else if (event.type >= EventType::CompressedQuery && event.type <= EventType::CompressedDeleteRowsV1) {
    ByteReader in(event.body);
    Event plain = event;
    plain.type = pass_plain_part(event.type, in);
    std::string body(event.body.data(), in.rest().data());
    append_inflated(in.rest(), body);
    plain.body = body;
    consume(plain);
  } else {
    consume(event);
  }
}

std::string_view unpack_column(std::string_view stored, std::string& scratch) {
  if (stored.empty()) return stored;
  if (stored[0] == 0) return stored.substr(1);
  scratch.clear();
  append_inflated(stored, scratch);
  return scratch;
}

}  // namespace widen::mysql
