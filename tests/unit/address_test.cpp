#include "status/address.h"

#include <gtest/gtest.h>

namespace widen::status {
namespace {

TEST(Address, IsLoopbackUnlessAHostIsGiven) {
  for (const char* text : {"8080", ":8080", "localhost:8080", "127.0.0.1:8080"})
    EXPECT_EQ(Address::parse(text).text(), "127.0.0.1:8080");
  EXPECT_EQ(Address::parse("[::1]:80").host, "::1");
  EXPECT_EQ(Address::parse("0.0.0.0:80").text(), "0.0.0.0:80");
}

TEST(Address, ShowsRowsOnlyOnLoopback) {
  for (const char* text : {"80", "127.0.0.2:80", "[::1]:80"})
    EXPECT_TRUE(is_loopback(Address::parse(text).host)) << text;
  for (const char* text : {"0.0.0.0:80", "[::]:80", "192.0.2.1:80", "127.0.0.1.example.com:80", "olap:80"})
    EXPECT_FALSE(is_loopback(Address::parse(text).host)) << text;
}

}  // namespace
}  // namespace widen::status
