#include "connectors/file/text_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <xxhash.h>

#include "connectors/file/transcode.h"

namespace widen::file {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr uint64_t kFingerprintHeadBytes = uint64_t{16} << 20;
constexpr uint64_t kFingerprintTailBytes = uint64_t{4} << 10;

}  // namespace

TextFile::TextFile(const std::filesystem::path& path, const Settings& settings)
    : path_(path),
      file_(path, O_RDONLY),
      status_(file_.status()),
      size_(status_.size),
      head_hash_(XXH3_createState(), XXH3_freeState) {
  XXH3_64bits_reset(head_hash_.get());
  std::string_view head = read(0, kChunkBytes, scratch_);
  if (head.starts_with("\x1f\x8b") || head.starts_with("PK\x03\x04")) {
    throw RunError(
        fmt::format("{} is compressed, or a workbook. Unpack it, or save it as CSV", path.string()));
  }
  const bool is_utf16 = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  if (is_utf16 || !settings.encoding.empty()) {
    file_ = transcode(file_, size_, settings.encoding.empty() ? "UTF-16" : settings.encoding,
                      settings.monitor_interval.has_value());
    size_ = file_.status().size;
    head = read(0, kChunkBytes, scratch_);
  }
  if (std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n')) line_end_ = '\r';
  mean_line_bytes_ = head.size() / (std::ranges::count(head, line_end_) + 1) + 1;
}

std::string_view TextFile::read(uint64_t offset, size_t size, Buffer<char>& bytes) const {
  return file_.read(offset, std::min<uint64_t>(size, size_ - offset), bytes);
}

uint64_t TextFile::fingerprint(uint64_t offset) {
  for (const uint64_t end = std::min(offset, kFingerprintHeadBytes); hashed_bytes_ < end;) {
    const std::string_view chunk =
        read(hashed_bytes_, std::min<uint64_t>(kChunkBytes, end - hashed_bytes_), scratch_);
    XXH3_64bits_update(head_hash_.get(), chunk.data(), chunk.size());
    hashed_bytes_ += chunk.size();
  }
  const uint64_t tail_bytes = std::min(offset, kFingerprintTailBytes);
  const std::string_view tail = read(offset - tail_bytes, tail_bytes, scratch_);
  return XXH3_64bits_withSeed(tail.data(), tail.size(), XXH3_64bits_digest(head_hash_.get()));
}

uint64_t TextFile::line_number(uint64_t offset) {
  while (counted_bytes_ < offset) {
    const std::string_view chunk =
        read(counted_bytes_, std::min<uint64_t>(kChunkBytes, offset - counted_bytes_), scratch_);
    counted_lines_ += std::ranges::count(chunk, line_end_);
    counted_bytes_ += chunk.size();
  }
  return counted_lines_ + 1;
}

}  // namespace widen::file
