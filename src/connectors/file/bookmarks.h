#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/file/open_file.h"

namespace widen::file {

/// A part of a file that was read with no other file in between. It starts where the one before ends.
struct Stretch {
  /// Its place in the order of reading. It is 0 if that is not known.
  uint64_t turn = 0;
  uint64_t end = 0;
};

/// How far one file has been read.
struct Bookmark {
  uint64_t offset = 0;
  /// TextFile::fingerprint() at `offset`.
  uint64_t fingerprint = 0;
  /// Of the file when it was last opened.
  OpenFile::Status status;
  /// All that it held then was read.
  bool at_end = false;
  /// The last one ends at `offset`.
  std::vector<Stretch> stretches;
};

/// By the file's path inside the source's folder, or "." for a source that is one file.
using Bookmarks = std::map<std::string, Bookmark>;

/// Notes that `mark`, which is one of `bookmarks`, was read up to its offset after all the others.
void note_turn(Bookmarks& bookmarks, Bookmark& mark);

/// A source's position: the line "files 2", then a line for each file. After "files 1" the lines have no
/// stretches, and the files count as read in the order of their names.
std::string to_position(const Bookmarks& bookmarks);
Bookmarks from_position(const std::string& position);

}  // namespace widen::file
