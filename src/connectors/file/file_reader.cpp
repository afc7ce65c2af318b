#include "connectors/file/file_reader.h"

#include <fmt/core.h>

#include "data/parallel.h"
#include "formats/csv_decoder.h"

namespace widen::file {
namespace {

constexpr size_t kRowsPerBlock = 16'384;
constexpr size_t kMostBlockValues = size_t{2} << 20;
constexpr size_t kMostBlockBytes = size_t{4} << 20;
constexpr size_t kMostHeaderBytes = size_t{1} << 20;
constexpr size_t kMostThreads = 8;
/// How long a followed CSV file must rest before a last record with no line end counts as complete.
constexpr auto kRestTime = std::chrono::minutes(1);

}  // namespace

FileReader::FileReader(const SourceTable& table, const Settings& settings, TextFile file, uint64_t offset)
    : table_(table),
      settings_(settings),
      format_(settings.format),
      file_(std::move(file)),
      offset_(offset),
      decoders_(std::min<size_t>(thread_count(), kMostThreads)) {
  if (format_.csv.header == true) read_header();
}

void FileReader::read_header() {
  Buffer<char> bytes;
  std::string head(file_.read(0, kMostHeaderBytes, bytes));
  const size_t skipped = head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (head.size() == file_.size() && !settings_.monitor_interval) head += file_.line_end();
  try {
    const auto rows_start = read_csv_header(head.substr(skipped), file_.line_end(), table_, format_);
    if (rows_start) {
      offset_ = std::clamp(skipped + *rows_start, offset_, file_.size());
    } else if (head.size() >= file_.size() &&
               (settings_.monitor_interval ||
                head.find_first_not_of(" \t\r\n", skipped) == std::string::npos)) {
      exhausted_ = true;
    } else {
      throw Malformed("no header was found. Start the file with the names of its columns");
    }
  } catch (const Malformed& fault) {
    throw RunError(fmt::format("cannot read {} from {}{}: {}", table_.name, file_.path().string(),
                               fault.column().empty() ? "" : ", column " + fault.column(), fault.what()));
  }
}

std::optional<DecodedBlock> FileReader::next() {
  while (!exhausted_ && running_.size() < decoders_.size()) exhausted_ = !start_block();
  if (running_.empty()) {
    if (!at_oversized_record_) return std::nullopt;
    fail_at(offset_,
            fmt::format("the record is longer than the limit of {} MiB. Look for a missing line end or "
                        "closing quote",
                        kMaxRecordBytes >> 20));
  }
  DecodedBlock block = running_.front().get();
  running_.pop_front();
  return block;
}

bool FileReader::start_block() {
  if (offset_ == file_.size()) return false;
  auto& decoder = decoders_[blocks_started_++ % decoders_.size()];
  if (!decoder) decoder = std::make_unique<BlockDecoder>(table_, format_, file_);
  const size_t size = read_whole_records(decoder->bytes());
  if (size == 0) return false;
  decoder->bytes().resize(size);
  const bool is_alone = running_.empty() && offset_ + size == file_.size();
  running_.push_back(std::async(is_alone ? std::launch::deferred : std::launch::async, &BlockDecoder::decode,
                                decoder.get(), offset_));
  offset_ += size;
  return true;
}

size_t FileReader::read_whole_records(Buffer<char>& bytes) {
  const size_t rows = std::min(kRowsPerBlock, kMostBlockValues / table_.columns.size());
  for (size_t wanted = std::min(rows * file_.mean_line_bytes(), kMostBlockBytes);;
       wanted = std::min(wanted * 4, kMaxRecordBytes + 1)) {
    const std::string_view text = file_.read(offset_, wanted, bytes);
    const size_t size = whole_records_in(text);
    at_oversized_record_ = size == 0 && text.size() > kMaxRecordBytes;
    if (at_oversized_record_) return 0;
    if (offset_ + text.size() == file_.size()) return is_complete(text.substr(size)) ? text.size() : size;
    if (size > 0) return size;
  }
}

size_t FileReader::whole_records_in(std::string_view text) const {
  const auto has = [&](std::optional<char> special) {
    return special && text.find(*special) != std::string_view::npos;
  };
  if (format_.kind != FormatKind::Csv || (!has(format_.csv.quote) && !has(format_.csv.escape))) {
    return text.rfind(file_.line_end()) + 1;
  }
  size_t size = 0;
  while (true) {
    const size_t end = record_end(text.substr(size), format_, file_.line_end());
    if (end == std::string_view::npos) return size;
    size += end + 1;
  }
}

bool FileReader::is_complete(std::string_view last_record) const {
  if (!settings_.monitor_interval || last_record.empty()) return true;
  if (format_.kind == FormatKind::Csv) {
    const auto modified = std::chrono::nanoseconds(file_.status().modified_nanos);
    return std::chrono::system_clock::now().time_since_epoch() - modified > kRestTime;
  }
  try {
    JsonParser().parse_copy(
        last_record.substr(last_record.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
    return true;
  } catch (const Malformed&) {
    return false;
  }
}

void FileReader::fail_at(uint64_t offset, std::string_view cause) {
  throw RunError(fmt::format("cannot read {}, at {} line {}: {}", table_.name, file_.path().string(),
                             file_.line_number(offset), cause));
}

}  // namespace widen::file
