#include "formats/mysql/column_syntax.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cstdlib>

namespace widen::mysql {
namespace {

/// Longer phrases come before those that they start with.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"INTEGER", "int"},
    {"BOOL", "tinyint"},
    {"BOOLEAN", "tinyint"},
    {"INT1", "tinyint"},
    {"INT2", "smallint"},
    {"INT3", "mediumint"},
    {"MIDDLEINT", "mediumint"},
    {"INT4", "int"},
    {"INT8", "bigint"},
    {"SERIAL", "bigint unsigned"},
    {"NUMERIC", "decimal"},
    {"DEC", "decimal"},
    {"FIXED", "decimal"},
    {"DOUBLE PRECISION", "double"},
    {"REAL", "double"},
    {"FLOAT4", "float"},
    {"FLOAT8", "double"},
    {"CHARACTER VARYING", "varchar"},
    {"CHAR VARYING", "varchar"},
    {"NCHAR VARYING", "varchar"},
    {"NVARCHAR", "varchar"},
    {"CHARACTER", "char"},
    {"NCHAR", "char"},
    {"LONG VARBINARY", "mediumblob"},
    {"LONG VARCHAR", "mediumtext"},
    {"LONG", "mediumtext"},
};

std::string type_name(Tokens& in) {
  for (const auto& [phrase, name] : kSynonyms) {
    if (in.accept(phrase)) return std::string(name);
  }
  return absl::AsciiStrToLower(in.name());
}

std::string quoted_label(const std::string& label) {
  const std::string trimmed = label.substr(0, label.find_last_not_of(' ') + 1);
  return "'" + absl::StrReplaceAll(trimmed, {{"'", "''"}, {"\\", "\\\\"}}) + "'";
}

}  // namespace

ColumnDefinition read_type(Tokens& in) {
  constexpr int kFloatBits = 24;
  ColumnDefinition column;
  if (in.accept("NATIONAL") || in.at_any({"NCHAR", "NVARCHAR"})) column.charset = "utf8mb3";
  std::string name = type_name(in);
  std::vector<std::string> arguments = in.list();
  if (name == "enum" || name == "set") {
    for (std::string& label : arguments) label = quoted_label(label);
  } else if (name == "decimal") {
    if (arguments.empty()) arguments.emplace_back("10");
    arguments.resize(2, "0");
  } else if (name == "float" && arguments.size() == 1) {
    if (std::strtol(arguments[0].c_str(), nullptr, 10) > kFloatBits) name = "double";
    arguments.clear();
  } else if (name == "char" || name == "binary" || name == "bit") {
    arguments.resize(1, "1");
  } else if (name.ends_with("text") || name.ends_with("blob")) {
    arguments.clear();
  }
  column.sql_type = arguments.empty() ? name : name + "(" + absl::StrJoin(arguments, ",") + ")";
  in.accept("SIGNED");
  if (in.at_any({"UNSIGNED", "ZEROFILL"})) column.sql_type += " unsigned";
  classify(column);
  return column;
}

Default read_default(Tokens& in) {
  using enum Default::Kind;
  if (in.accept("NULL")) return {None};
  if (in.accept("TRUE")) return {Number, "1"};
  if (in.accept("FALSE")) return {Number, "0"};
  Default value{Unknown};
  in.accept_any({"_utf8mb4", "_utf8mb3", "_utf8", "N"});
  if (in.accept("B")) {
    const std::string bits = in.name();
    if (bits == "0" || bits == "1") value = {Number, bits};
  } else if (in.at_quoted()) {
    value = {String, in.name()};
  } else if (!in.at("(")) {
    std::string number = in.accept("-") ? "-" : "";
    if (!in.at(".")) number += in.name();
    if (in.accept(".")) number += "." + in.name();
    if (number.find_first_not_of("-.0123456789") == std::string::npos) value = {Number, number};
  }
  // An expression goes on, or a string in several pieces.
  if (in.at_quoted() || in.at_any({"+", "-", "*", "/", "%", "|", "&", "^", "<", ">", "="})) return {Unknown};
  return value;
}

std::string read_charset(Tokens& in) {
  in.accept("=");
  return newest_spelling(absl::AsciiStrToLower(in.name()));
}

}  // namespace widen::mysql
