#pragma once

#include <map>
#include <string>

#include "connectors/file/open_file.h"

namespace widen::file {

/// How far one file has been read.
struct Bookmark {
  uint64_t offset = 0;
  /// TextFile::fingerprint() at `offset`.
  uint64_t fingerprint = 0;
  /// Of the file when it was last opened.
  OpenFile::Status status;
  /// All that it held then was read.
  bool at_end = false;
};

/// By the file's path inside the source's folder, or "." for a source that is one file.
using Bookmarks = std::map<std::string, Bookmark>;

/// A source's position: the line "files 1", then a line for each file.
std::string to_position(const Bookmarks& bookmarks);
Bookmarks from_position(const std::string& position);

}  // namespace widen::file
