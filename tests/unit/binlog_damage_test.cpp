// A few damaged bytes must not take gigabytes to refuse.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "connectors/mysql/binlog/compression.h"
#include "connectors/mysql/binlog/json.h"

namespace widen::mysql {
namespace {

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(BinlogDamage, ACompressedValueThatClaimsFourGigabytes) {
  const long before = peak_kilobytes();
  std::string scratch;
  EXPECT_THROW(unpack_column("\x84\xff\xff\xff\xff?", scratch), RunError);
  EXPECT_LT(peak_kilobytes() - before, 100'000);
}

TEST(BinlogDamage, JsonArraysWhoseTwoEntriesShareTheNextArray) {
  const std::string level("\2\0\0\0\2\12\0\2\12\0", 10);
  std::string document = "\2";
  for (int depth = 0; depth < 20; ++depth) document += level;
  document.append(4, '\0');
  std::string text;
  EXPECT_THROW(format_json(document, true, text), RunError);
}

}  // namespace
}  // namespace widen::mysql
