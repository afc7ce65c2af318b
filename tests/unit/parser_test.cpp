#include "sql/parser.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace widen::sql {
namespace {

std::vector<Statement> parse_text(const std::string& text) {
  return parse(std::make_shared<SqlFile>(SqlFile{"p.sql", text}));
}

std::string error_of(const std::string& text) {
  try {
    parse_text(text);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

std::string repeat(const std::string& text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

std::string error_in_condition(const std::string& condition) {
  return error_of("INSERT INTO t SELECT * FROM s WHERE " + condition);
}

TEST(Parser, AcceptsOrRefusesEachCaseInTheFile) {
  std::ostringstream file;
  file << std::ifstream(WIDEN_UNIT_FOLDER "/../syntax.txt").rdbuf();
  const std::vector<std::string> cases = absl::StrSplit(file.str(), "\n\n");
  ASSERT_GT(cases.size(), 1);
  for (const std::string& text : cases) {
    const size_t caret = text.find("^ ");
    if (caret == std::string::npos) {
      EXPECT_EQ(error_of(text), "");
      continue;
    }
    const std::string sql = text.substr(0, text.rfind('\n', caret));
    const std::string error = error_of(sql);
    EXPECT_TRUE(error.starts_with(
        fmt::format("p.sql:{}:{}: ", std::ranges::count(sql, '\n') + 1, caret - sql.size())))
        << text << "\n"
        << error;
    for (const absl::string_view words :
         absl::StrSplit(text.substr(caret + 2, text.find('\n', caret) - caret - 2), " ... ")) {
      EXPECT_NE(error.find(std::string(words)), std::string::npos) << text << "\n" << error;
    }
  }
}

TEST(Parser, RefusesWhatIsTooDeepOrTooLarge) {
  constexpr size_t kMany = 100'000;
  for (const std::string& condition :
       {repeat("(", kMany), repeat("NOT ", kMany), repeat("- ", kMany), repeat("f(", kMany),
        repeat("CASE WHEN ", kMany), repeat("a + ", kMany), "a" + repeat(" IS NULL", kMany),
        repeat("a IN (", kMany), repeat("a.", kMany), "CAST(a AS " + repeat("ROW<a ", kMany),
        repeat("INTERVAL (", kMany), repeat("f() OVER (ORDER BY ", kMany)}) {
    EXPECT_NE(error_in_condition(condition).find("more than 200 levels"), std::string::npos)
        << condition.substr(0, 20);
  }
  EXPECT_NE(error_of("INSERT INTO t " + repeat("SELECT * FROM (", kMany)).find("200 levels"),
            std::string::npos);
  EXPECT_NE(error_in_condition("a" + repeat(" BETWEEN 1 AND 2", 40)).find("200000 terms"), std::string::npos);
}

TEST(Parser, AcceptsLongLists) {
  EXPECT_EQ(error_in_condition("a IN (" + repeat("1, ", 20'000) + "1)"), "");
  EXPECT_EQ(error_in_condition(repeat("a = 1 OR ", 5'000) + "TRUE"), "");
}

TEST(Parser, ReadsOptionsFromTheEnvironmentOnce) {
  setenv("WIDEN_TEST_VALUE", "it's ${HOME}", 1);
  const auto statements = parse_text(
      "\xEF\xBB\xBF"
      "CREATE CATALOG c WITH ('a' = '<${WIDEN_TEST_VALUE}>', 'b' = 'x$${ y}')");
  const Options& options = std::get<CreateCatalog>(statements.at(0)).options;
  EXPECT_EQ(options.required("a"), "<it's ${HOME}>");
  EXPECT_EQ(options.required("b"), "x$${ y}");
}

TEST(Parser, NeverShowsAMisplacedPassword) {
  for (const char* option :
       {"'password' 'hunter2'", "'password' = 'hunter2", "'password' = 'hunter2' 'a' = 'b'",
        "'password' = \"hunter2\"", "'password' = hunter2", "'password' = 'a'hunter2'"}) {
    const std::string error = error_of(fmt::format("CREATE CATALOG c WITH ({})", option));
    EXPECT_NE(error, "") << option;
    EXPECT_EQ(error.find("hunter2"), std::string::npos) << error;
  }
}

TEST(Parser, LikeInheritsWhatIsNotExcludedOrDeclared) {
  const auto statements = parse_text(R"(
      CREATE TABLE a (id INT PRIMARY KEY, twice AS id * 2) WITH ('x' = '1', 'y' = '2');
      CREATE TABLE b (more STRING) WITH ('y' = '3') LIKE a (EXCLUDING GENERATED))");
  const auto& table = std::get<CreateTable>(statements.at(1));
  ASSERT_EQ(table.columns.size(), 2);
  EXPECT_EQ(table.columns[1].name.text, "more");
  EXPECT_EQ(table.primary_key.at(0).text, "id");
  EXPECT_EQ(table.options.required("x") + table.options.required("y"), "13");
}

TEST(Parser, OrdersTheNamedArgumentsOfAWindow) {
  const auto statements = parse_text(R"(INSERT INTO t SELECT * FROM HOP(
      size => INTERVAL '2' SECOND, TIMECOL => DESCRIPTOR(ts), SLIDE => INTERVAL '1' SECOND, DATA => TABLE s))");
  const TableReference& from = std::get<Insert>(statements.at(0)).query->selects.at(0).from;
  EXPECT_EQ(from.name.at(0).text, "s");
  ASSERT_EQ(from.window->intervals.size(), 2);
  EXPECT_EQ(from.window->intervals[0]->text, "1000000");
  EXPECT_EQ(from.window->intervals[1]->text, "2000000");
}

}  // namespace
}  // namespace widen::sql
