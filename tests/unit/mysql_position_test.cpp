#include <gtest/gtest.h>

#include "connectors/mysql/source/checkpoint.h"

namespace widen::mysql {
namespace {

/// From the middle of a snapshot.
constexpr const char* kFirstFormat =
    "mysql-cdc 1\nlog\t1\tbinlog.000001\t1634\t1799175827\t0\t\t0\t0\ngtids\t0-1-7\n"
    "prepared\tx,x,1\tevents\n"
    "table\tshop.t\tshop\tt\t4\tmy int int unsigned NOT NULL\tcode varchar(9) COLLATE utf8mb4_general_ci NOT "
    "NULL\t"
    "e enum(\\'a b\\',\\'it\\'\\'s\\') COLLATE latin1_bin NOT NULL\tprice decimal(10,2)\t"
    "2\t`my int`\t`code` DESC\t2\t7\tx\t1024\t0\n"
    "columns\tshop\tt\t4\tmy int\tcode\te\tprice";

void expect_whole(const Checkpoint& checkpoint) {
  using Texts = std::vector<std::string>;
  EXPECT_EQ(checkpoint.log.value().gtids.value().text(), "0-1-7");
  EXPECT_EQ(checkpoint.log.value().prepared.at("x,x,1").events, "events");
  EXPECT_EQ(checkpoint.foreign_keys.columns.at({"shop", "t"}).size(), 4);

  const FollowedTable& table = checkpoint.tables.at("shop.t");
  EXPECT_EQ(table.shape.names(), (Texts{"my int", "code", "e", "price"}));
  EXPECT_EQ(table.shape.find_id("price"), 3);
  EXPECT_EQ(table.shape.columns[0].type.name(), "BIGINT");
  EXPECT_TRUE(table.shape.columns[1].type.collation.ignores_case);
  EXPECT_EQ(table.shape.columns[2].labels(), (Texts{"a b", "it's"}));
  EXPECT_EQ(table.shape.columns[2].charset, "latin1");
  EXPECT_TRUE(table.shape.columns[3].nullable);

  const Shard& shard = table.shards.at(0);
  EXPECT_EQ(shard.state, Shard::State::Followed);
  EXPECT_TRUE(shard.definition.keys.at(0).parts.at(1).descending);
  EXPECT_EQ(shard.snapshot.order, order_of(shard.definition.keys[0], shard.definition));
  EXPECT_EQ(shard.snapshot.cursor, (Texts{"7", "x"}));
  EXPECT_FALSE(shard.snapshot.complete);
}

TEST(MySqlPosition, TheFirstFormatOpensWhole) {
  Checkpoint checkpoint = Checkpoint::parse(kFirstFormat);
  expect_whole(checkpoint);
  expect_whole(Checkpoint::parse(checkpoint.text()));
}

TEST(MySqlPosition, ANewerOrDamagedOneIsRefused) {
  EXPECT_THROW(Checkpoint::parse("mysql-cdc 3\n"), RunError);
  EXPECT_THROW(Checkpoint::parse("mysql-cdc 2\npacked\tAAAA"), RunError);
}

}  // namespace
}  // namespace widen::mysql
