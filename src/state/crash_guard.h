#pragma once

#include <string>

namespace widen {

/// While it lasts, a crash of this thread prints `message` and ends the process with exit code 1. LMDB trusts
/// its pages, so reading a damaged one may crash.
class CrashGuard {
 public:
  explicit CrashGuard(std::string message);
  ~CrashGuard();
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;

 private:
  std::string message_;
};

}  // namespace widen
