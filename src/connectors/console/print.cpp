#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "connectors/console/connector.h"
#include "formats/encoder.h"

namespace widen::console {
namespace {

class Printer final : public Target {
 public:
  explicit Printer(const TargetTable& table)
      : columns_(table.columns),
        zone_(table.zone),
        stream_(table.options.flag("standard-error", false) ? stderr : stdout) {
    if (table.hidden_key) columns_.pop_back();
    for (const Field& column : columns_) printers_.push_back(text_printer(column.type));
    if (const auto identifier = table.options.find("print-identifier")) prefix_ = *identifier + "> ";
  }

  Abilities abilities() override { return {.forgets = true}; }
  void check() override {}
  void open(const Writer& /*writer*/) override {}

  std::vector<size_t> old_columns() const override { return column_range(0, columns_.size()); }

  std::string deliver(std::span<const TargetChanges> steps) override {
    for (const TargetChanges& step : steps) {
      std::string text;
      for_each_change(step, [&](RowRef before, RowRef after) {
        if (before) append_line(after ? "-U" : "-D", before, text);
        if (after) append_line(before ? "+U" : "+I", after, text);
      });
      // One call, so that the lines of several targets do not mix.
      if (std::fwrite(text.data(), 1, text.size(), stream_) != text.size() || std::fflush(stream_) != 0) {
        throw RunError(fmt::format("cannot print: {}", std::generic_category().message(errno)));
      }
    }
    return "";
  }

 private:
  void append_line(std::string_view kind, RowRef row, std::string& text) const {
    text.append(prefix_).append(kind).append("[");
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (column > 0) text += ", ";
      const Column& values = (*row.batch)[column];
      if (values.is_null(row.row)) {
        text += "null";
      } else if (columns_[column].type.id == TypeId::Bytes) {
        text += fmt::format("x'{}'", absl::BytesToHexString(std::string(values.text(row.row))));
      } else {
        printers_[column](values, row.row, columns_[column].type, zone_, text);
      }
    }
    text += "]\n";
  }

  Schema columns_;
  Zone zone_;
  std::FILE* stream_;
  std::vector<TextPrinter> printers_;
  std::string prefix_;
};

class PrintConnector final : public Connector {
 public:
  TargetTraits check_target(ExternalTable& table) override {
    table.options.declare({"connector", "print-identifier", "standard-error"});
    table.options.declare_ignored({"sink.parallelism"});
    table.options.check_names();
    return {.needs_key = false};
  }

  std::unique_ptr<Target> make_target(const TargetTable& table) override {
    return std::make_unique<Printer>(table);
  }
};

}  // namespace

std::unique_ptr<Connector> make_print_connector() { return std::make_unique<PrintConnector>(); }

}  // namespace widen::console
