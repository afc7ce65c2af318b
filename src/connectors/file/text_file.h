#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "connectors/file/open_file.h"
#include "connectors/file/settings.h"

struct XXH3_state_s;

namespace widen::file {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// An input file as UTF-8, up to the size that it had when it was opened. Offsets count those bytes.
class TextFile {
 public:
  TextFile(const std::filesystem::path& path, const Settings& settings);

  const std::filesystem::path& path() const { return path_; }
  const OpenFile::Status& status() const { return status_; }
  uint64_t size() const { return size_; }
  /// '\n', or '\r' for a file that ends its lines with that alone.
  char line_end() const { return line_end_; }
  /// Of the first lines.
  size_t mean_line_bytes() const { return mean_line_bytes_; }

  /// Leaves out all from `end` on.
  void cut(uint64_t end) { size_ = std::min(size_, end); }

  /// Replaces `bytes` by at most `size` bytes from `offset`.
  std::string_view read(uint64_t offset, size_t size, Buffer<char>& bytes) const;

  /// Identifies what comes before `offset`, by its first 16 MiB and last 4 KiB. Offsets must not fall.
  uint64_t fingerprint(uint64_t offset);
  /// The number of the line that holds `offset`, from 1. Offsets must not fall.
  uint64_t line_number(uint64_t offset);

 private:
  std::filesystem::path path_;
  OpenFile file_;
  OpenFile::Status status_;
  uint64_t size_;
  char line_end_ = '\n';
  size_t mean_line_bytes_ = 0;
  Buffer<char> scratch_;

  std::shared_ptr<XXH3_state_s> head_hash_;
  uint64_t hashed_bytes_ = 0;
  uint64_t counted_bytes_ = 0;
  uint64_t counted_lines_ = 0;
};

}  // namespace widen::file
