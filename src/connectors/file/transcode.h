#pragma once

#include <string>

#include "connectors/file/open_file.h"

namespace widen::file {

bool is_known_encoding(const std::string& name);

/// A temporary file without a name, holding the first `size` bytes of `file` as UTF-8. If the file is
/// `growing`, a character that is cut short at its end is left out. Throws RunError at invalid bytes.
OpenFile transcode(const OpenFile& file, uint64_t size, const std::string& encoding, bool growing);

}  // namespace widen::file
