pkg_check_modules(lmdb REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(state_xxhash REQUIRED IMPORTED_TARGET libxxhash)
widen_library(state widen_data PkgConfig::lmdb PkgConfig::state_xxhash Threads::Threads)
