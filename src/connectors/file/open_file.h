#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "data/buffer.h"

namespace widen::file {

/// A file descriptor. Every failure is a RunError that names the file.
class OpenFile {
 public:
  struct Status {
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modified_nanos = 0;

    bool operator==(const Status&) const = default;
  };

  /// `flags` are those of open(2).
  OpenFile(std::filesystem::path path, int flags);
  OpenFile(OpenFile&& other) noexcept;
  OpenFile& operator=(OpenFile&& other) noexcept;
  ~OpenFile();

  const std::filesystem::path& path() const { return path_; }
  Status status() const;
  /// Zeros if there is no such file.
  static Status status_of(const std::filesystem::path& path);

  /// Replaces `bytes` by exactly `size` bytes from `offset`.
  std::string_view read(uint64_t offset, size_t size, Buffer<char>& bytes) const;
  void write(uint64_t offset, std::string_view bytes) const;
  void sync() const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace widen::file
