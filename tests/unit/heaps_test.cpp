#include "operators/heaps.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace widen {
namespace {

TEST(Heaps, GiveTheLeastMemberThroughAnyInsertsAndErasures) {
  constexpr RowId kGroups = 3;
  std::mt19937_64 random(1);
  Heaps heaps;
  // Key, then the member with its bits flipped, since the higher member wins a tie.
  std::vector<std::set<std::pair<std::string, RowId>>> model(kGroups);
  for (int step = 0; step < 50'000; ++step) {
    RowId member = random() % 3000;
    const RowId group = member % kGroups;
    if (step % 4 == 0 && !model[group].empty()) member = ~model[group].begin()->second;
    if (heaps.contains(member)) {
      ASSERT_EQ(model[group].erase({std::string(heaps.key(member)), ~member}), 1);
      heaps.erase(group, member);
    } else {
      const std::string key = std::string(random() % 30, '\xff') + std::to_string(random() % 30);
      ASSERT_TRUE(model[group].emplace(key, ~member).second);
      heaps.insert(group, member, key);
    }
    ASSERT_EQ(heaps.least(group), model[group].empty() ? kNoId : ~model[group].begin()->second);
  }
}

}  // namespace
}  // namespace widen
