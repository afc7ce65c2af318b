#pragma once

#include <memory>

#include "plan/table.h"
#include "runtime/source.h"

namespace widen::file {

std::unique_ptr<Source> make_source(const SourceTable& table);

}  // namespace widen::file
