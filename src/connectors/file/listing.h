#pragma once

#include <map>
#include <string>

#include "connectors/file/bookmarks.h"
#include "connectors/file/text_file.h"

// A source's files as they are now, and what has become of those that were read.
namespace widen::file {

/// By the name that Bookmarks use.
using Listing = std::map<std::string, OpenFile::Status>;

Listing list_files(const Settings& settings);
std::filesystem::path path_of(const Settings& settings, const std::string& name);

/// Moves the bookmark of a file that now has another name, so that it is not read twice.
void follow_renames(const Settings& settings, const Listing& listing, Bookmarks& bookmarks);

/// Why reading cannot go on at `mark`, such as "has shrunk". Empty if it can.
std::string_view damage(const Settings& settings, TextFile& file, const Bookmark& mark);

}  // namespace widen::file
