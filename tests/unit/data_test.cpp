#include <gtest/gtest.h>

#include "data/collation.h"
#include "data/error.h"
#include "data/text.h"

namespace widen {
namespace {

std::string reprinted(const Type& type, std::string_view text, const Zone& zone = {}) {
  Column column(type.physical());
  return text_parser(type)(text, type, zone, column) ? value_text(column, 0, type) : "refused";
}

TEST(Text, DecimalsRoundHalfAwayFromZeroAndNeverOverflow) {
  const Type money = Type::decimal(5, 2);
  EXPECT_EQ(reprinted(money, "1.005"), "1.01");
  EXPECT_EQ(reprinted(money, "-.005"), "-0.01");
  EXPECT_EQ(reprinted(money, "1.25E+2"), "125.00");
  EXPECT_EQ(reprinted(money, "1e-2000000000"), "0.00");
  for (const char* bad : {"999.995", "1e2000000000", "", ".", "1,5", "1.2.3", "1e", "--1"}) {
    EXPECT_EQ(reprinted(money, bad), "refused") << bad;
  }
  EXPECT_EQ(reprinted(Type::decimal(38, 0), std::string(38, '9')), std::string(38, '9'));
  EXPECT_EQ(reprinted(Type::decimal(38, 0), std::string(39, '9')), "refused");
}

TEST(Text, FloatsAreSpeltAsInJava) {
  EXPECT_EQ(reprinted(Type::of(TypeId::Double), "1e10"), "1.0E10");
  EXPECT_EQ(reprinted(Type::of(TypeId::Double), "0.00012"), "1.2E-4");
  EXPECT_EQ(reprinted(Type::of(TypeId::Double), "100"), "100.0");
  EXPECT_EQ(reprinted(Type::of(TypeId::Float), "0.1"), "0.1");
}

TEST(Text, TimesKeepTheirZoneAndFraction) {
  const Type wall = Type::of(TypeId::Timestamp, 3);
  const Type instant = Type::of(TypeId::TimestampLtz, 0);
  const Zone berlin = Zone::named("Europe/Berlin").value();
  EXPECT_EQ(reprinted(wall, "1969/12/31T23:59:59.9999"), "1969-12-31 23:59:59.999");
  EXPECT_EQ(reprinted(wall, "2023-02-29 00:00:00"), "refused");
  EXPECT_EQ(reprinted(instant, "2024-10-27 02:30:00", berlin), "2024-10-27 00:30:00");
  EXPECT_EQ(reprinted(instant, "2024-01-01 08:00:00+08:00", berlin), "2024-01-01 00:00:00");
  EXPECT_EQ(reprinted(Type::of(TypeId::Time, 1), "-838:59:58.59"), "-838:59:58.5");
  EXPECT_FALSE(Zone::named("CST"));
}

TEST(Collation, KeysMeetAsInMySql) {
  Column strings(Physical::String);
  for (const char* text : {"Zoë ", "ZOE", "zoo"}) strings.append_text(text);
  const Column keys = collation_keys(strings, {true, true, true});
  EXPECT_EQ(keys.text(0), keys.text(1));
  EXPECT_NE(keys.text(1), keys.text(2));
}

TEST(UsageError, ShowsTheLineWithoutItsPasswords) {
  const std::string text = "--\nWITH ('pasword' = 'it''s', 'url' = 'http://me:pw@olap', x)";
  const UsageError error({std::make_shared<SqlFile>(SqlFile{"p.sql", text}), text.find('x')}, "bad",
                         "Mend it.");
  EXPECT_STREQ(error.what(),
               "p.sql:2:57: bad\n"
               "  2 | WITH ('pasword' = '*****', 'url' = 'http://me:**@olap', x)\n"
               "    |                                                         ^\n"
               "  Mend it.");
}

}  // namespace
}  // namespace widen
