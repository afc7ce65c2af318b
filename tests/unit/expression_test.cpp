// Runs tests/expressions/*.txt, whose README describes the format.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "data/text.h"
#include "expr/registry.h"
#include "sql/parser.h"

namespace widen {
namespace {

struct Entry {
  std::string head;
  std::vector<std::string> body;
};

std::vector<Entry> read_entries(const std::filesystem::path& path) {
  std::vector<Entry> entries;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("  ")) {
      entries.back().body.push_back(line.substr(2));
    } else if (!line.empty() && !line.starts_with('#')) {
      entries.push_back({line});
    }
  }
  return entries;
}

class CaseFile {
 public:
  explicit CaseFile(const std::filesystem::path& path) {
    for (const Entry& entry : read_entries(path)) {
      if (entry.head.starts_with("zone ")) {
        context_.zone = Zone::named(entry.head.substr(5)).value();
      } else if (entry.head.starts_with("input ")) {
        add_input(entry.head.substr(6), absl::StrSplit(entry.body.at(0), " | "));
      } else {
        cases.push_back(entry);
      }
    }
  }

  /// In the form of the files.
  std::string result(const std::string& text) const {
    try {
      const expr::ExprPtr bound = bind(*sql::parse_expression(text, {}));
      expr::Failures failures;
      const ColumnPtr column = evaluate(*expr::cast(bound, expr::kStringType, context_), input_, failures);
      std::vector<std::string> values;
      for (size_t row = 0; row < input_.rows; ++row) values.push_back(spell(*column, row, bound->type));
      EXPECT_TRUE(bound->type.nullable || !failures.empty() || !column->has_nulls())
          << text << " is nullable";
      for (const expr::Failure& failure : failures) {
        EXPECT_TRUE(column->is_null(failure.row)) << text;
        values[failure.row] = "fails: " + failure.cause;
      }
      if (std::ranges::count(values, values[0]) == std::ssize(values)) values.resize(1);
      return bound->type.name() + ": " + absl::StrJoin(values, " | ");
    } catch (const UsageError& error) {
      const std::string message = error.what();
      return "refused: " + message.substr(0, message.find('\n'));
    }
  }

  std::vector<Entry> cases;

 private:
  void add_input(const std::string& declaration, const std::vector<std::string>& values) {
    const auto statements =
        sql::parse(std::make_shared<SqlFile>(SqlFile{"", "CREATE TABLE t (" + declaration + ")"}));
    const sql::ColumnDefinition& definition = std::get<sql::CreateTable>(statements[0]).columns[0];
    Type type = definition.type;
    Column column(type.physical());
    for (const std::string& value : values) {
      if (value == "NULL") {
        column.append_null();
      } else {
        const std::string text = value.starts_with('\'') ? value.substr(1, value.size() - 2) : value;
        ASSERT_TRUE(text_parser(type)(text, type, context_.zone, column)) << value;
      }
    }
    schema_.push_back({definition.name.text, type.with_nullable(column.has_nulls())});
    input_.rows = column.size();
    input_.columns.push_back(share(std::move(column)));
  }

  expr::ExprPtr bind(const sql::Expression& node) const {
    using Kind = sql::Expression::Kind;
    std::vector<expr::ExprPtr> arguments;
    for (const sql::ExpressionPtr& argument : node.arguments) arguments.push_back(bind(*argument));
    if (node.kind == Kind::Literal) return expr::literal(node.type, node.text, context_);
    if (node.kind == Kind::Call) return expr::call(node.text, arguments, context_);
    if (node.kind == Kind::Cast) return expr::cast(arguments[0], node.type, context_);
    if (node.kind == Kind::TryCast) return expr::try_cast(arguments[0], node.type, context_);
    const size_t index = std::ranges::find(schema_, node.path[0].text, &Field::name) - schema_.begin();
    expr::ExprPtr value = expr::column(index, schema_.at(index).type);
    for (size_t i = 1; i < node.path.size(); ++i) value = expr::field(value, node.path[i].text, context_);
    return value;
  }

  static std::string spell(const Column& texts, size_t row, const Type& type) {
    if (texts.is_null(row)) return "NULL";
    std::string text;
    for (const unsigned char c : texts.text(row))
      text += c < ' ' ? fmt::format("\\x{:02X}", c) : std::string(1, c);
    return type.id == TypeId::String ? "'" + text + "'" : text;
  }

  expr::Context context_;
  Schema schema_;
  Batch input_;
};

std::vector<std::filesystem::path> case_files() {
  std::vector<std::filesystem::path> paths;
  for (const auto& file : std::filesystem::directory_iterator(WIDEN_UNIT_FOLDER "/../expressions")) {
    if (file.path().extension() == ".txt") paths.push_back(file.path());
  }
  return paths;
}

void add_called_names(const sql::Expression& node, std::set<std::string>& names) {
  if (node.kind == sql::Expression::Kind::Call) names.insert(node.text);
  for (const sql::ExpressionPtr& argument : node.arguments) add_called_names(*argument, names);
}

TEST(Expressions, GiveTheResultsInTheCaseFiles) {
  for (const auto& path : case_files()) {
    const CaseFile file(path);
    for (const Entry& entry : file.cases) {
      EXPECT_EQ(file.result(entry.head), entry.body.at(0)) << path.filename() << ": " << entry.head;
    }
  }
}

TEST(Expressions, EveryFunctionHasACaseThatAlsoRunsOnFlink) {
  std::set<std::string> covered;
  for (const auto& path : case_files()) {
    for (const Entry& entry : CaseFile(path).cases) {
      const bool runs_on_flink = entry.body.size() == 1 && !entry.body[0].starts_with("refused: ") &&
                                 entry.body[0].find("fails: ") == std::string::npos;
      if (runs_on_flink) add_called_names(*sql::parse_expression(entry.head, {}), covered);
    }
  }
  for (const std::string& name : expr::Registry::instance().names())
    EXPECT_TRUE(covered.contains(name)) << name;
}

TEST(Expressions, StringFunctionsKeepTheCollationButEncodingsDoNot) {
  const Collation loose{.ignores_case = true};
  const expr::ExprPtr name = expr::column(0, {.id = TypeId::String, .collation = loose});
  const expr::ExprPtr constant = expr::literal(expr::kStringType, "x", {});
  EXPECT_EQ(expr::call("UPPER", {name}, {})->type.collation, loose);
  EXPECT_EQ(expr::call("COALESCE", {constant, name}, {})->type.collation, loose);
  EXPECT_EQ(expr::call("TO_BASE64", {name}, {})->type.collation, Collation{});
}

TEST(Expressions, AWallClockMeetsAnInstantInTheZoneOfItsSource) {
  const expr::Context context{
      .zone_of = [](const expr::Expr& /*wall*/) { return Zone::named("+08:00").value(); }};
  const expr::ExprPtr wall = expr::column(0, Type::of(TypeId::Timestamp));
  const expr::ExprPtr instant =
      expr::literal(Type::of(TypeId::TimestampLtz), "1970-01-01 00:00:00Z", context);
  Column times(Physical::Int64);
  times.append<int64_t>(8 * kMicrosPerHour);
  const Batch input{{share(times)}, 1};
  expr::Failures failures;
  for (const char* name : {"=", "IS NOT DISTINCT FROM"}) {
    EXPECT_EQ(evaluate(*expr::call(name, {wall, instant}, context), input, failures)->at<int64_t>(0), 1)
        << name;
  }
  const expr::ExprPtr in_session_zone = expr::cast(wall, instant->type, context);
  EXPECT_NE(describe(*expr::call("=", {wall, instant}, context)),
            describe(*expr::call("=", {in_session_zone, instant}, context)));
}

}  // namespace
}  // namespace widen
