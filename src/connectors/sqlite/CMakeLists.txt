find_package(SQLite3 REQUIRED)
widen_library(sqlite widen_relational SQLite::SQLite3)
