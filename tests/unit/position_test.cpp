// Positions are stored, so each form that was ever written must stay readable.
#include <gtest/gtest.h>

#include "connectors/file/bookmarks.h"
#include "connectors/kafka/position.h"

namespace widen {
namespace {

TEST(KafkaPosition, ReadsTheFirstForm) {
  const kafka::Position position = kafka::read_position("kafka 1\norders 0 42\norders 1 0\n");
  EXPECT_EQ(position.next, (kafka::Offsets{{{"orders", 0}, 42}, {{"orders", 1}, 0}}));
  EXPECT_TRUE(position.first.empty());
  EXPECT_EQ(position.tables, "");
}

TEST(KafkaPosition, ReadsAndWritesTheSecondForm) {
  const std::string text =
      "kafka 2\norders 0 42 7\norders 1 5 -1\n! orders 0 40 3 2 1 shop.a b\\n\n\nkey 0\n";
  const kafka::Position position = kafka::read_position(text);
  EXPECT_EQ(position.first, (kafka::Offsets{{{"orders", 0}, 7}}));
  EXPECT_EQ(position.truncations.at("shop.a b\n").offset, 40);
  EXPECT_EQ(kafka::to_text(position), text);
}

TEST(FilePosition, TakesFilesOfTheFirstFormInTheOrderOfTheirNames) {
  const file::Bookmarks marks = file::from_position("files 1\n\"a b\" 10 1 2 10 3 1\n\"c\" 20 4 5 25 6 0\n");
  EXPECT_EQ(file::to_position(marks), "files 2\n\"a b\" 10 1 2 10 3 1 1 10\n\"c\" 20 4 5 25 6 0 2 20\n");
}

}  // namespace
}  // namespace widen
