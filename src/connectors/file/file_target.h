#pragma once

#include <filesystem>
#include <memory>

#include "plan/table.h"
#include "runtime/target.h"

namespace widen::file {

/// Whether a target's path is one file, rather than a folder of part files.
bool is_single_file(const std::filesystem::path& path);

std::unique_ptr<Target> make_file_target(const TargetTable& table);

}  // namespace widen::file
