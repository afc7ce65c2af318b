#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace widen {

/// Each fuzzer defines it. An exception that it lets through is a finding.
void fuzz(std::string_view input);

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", what);
  std::abort();
}

}  // namespace widen

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): a fuzzer is one source file
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  widen::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
