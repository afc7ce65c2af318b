#pragma once

#include "cli/init/catalogs.h"
#include "connectors/mysql/init/snowflake.h"

namespace widen::cli {

/// The text of a pipeline that joins the whole snowflake into one table.
std::string draft_pipeline(const mysql::Snowflake& snowflake, const Catalog& source, const Catalog& target);

}  // namespace widen::cli
