#include "runtime/dead_letters.h"

#include <absl/strings/escaping.h>

#include <fcntl.h>
#include <fmt/core.h>
#include <simdjson.h>
#include <unistd.h>

#include <fstream>

#include "data/error.h"
#include "formats/encoder.h"

namespace widen {
namespace {

void append_field(std::string_view name, const std::string& value, std::string& line) {
  const bool is_text = simdjson::validate_utf8(value);
  line += fmt::format("{}\"{}{}\":", line.empty() ? "{" : ",", name, is_text ? "" : "_base64");
  append_json_string(is_text ? value : absl::Base64Escape(value), line);
}

}  // namespace

DeadLetters::DeadLetters(Store& store, const std::filesystem::path& path)
    : Durable(store), key_("dead-letters/" + path.filename().string()), path_(store.folder() / path) {
  if (!std::filesystem::is_regular_file(path_)) return;
  std::ifstream file(path_);
  file.seekg(std::stoll(std::string(store.get(key_).value_or("0"))));
  for (std::string line; std::getline(file, line);) {
    if (file.eof()) unsaved_ = "\n";  // the crash cut this line short
    uncommitted_lines_.insert(line);
  }
}

void DeadLetters::add(const std::string& table, const BadRecord& record) {
  std::string line;
  append_field("table", table, line);
  append_field("position", record.position, line);
  if (!record.column.empty()) append_field("column", record.column, line);
  append_field("cause", record.cause, line);
  append_field("record", record.record, line);
  line += '}';
  has_news_ = true;
  if (uncommitted_lines_.extract(line)) return;
  unsaved_ += line + '\n';
  store().add_unsaved_bytes(line.size());
}

void DeadLetters::save(Transaction& transaction) {
  if (!std::exchange(has_news_, false)) return;
  std::error_code ignored;  // opening the file will say what is wrong
  std::filesystem::create_directories(path_.parent_path(), ignored);
  const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(descriptor < 0 ? nullptr : fdopen(descriptor, "a"),
                                                   std::fclose);
  if (!file || std::fwrite(unsaved_.data(), 1, unsaved_.size(), file.get()) != unsaved_.size() ||
      std::fflush(file.get()) != 0 || (fdatasync(fileno(file.get())) != 0 && errno != EINVAL)) {
    throw RunError(fmt::format(
        "cannot write bad records to {}: {}.\n  Mend that, or choose another 'errors.dead-letter'.",
        path_.string(), std::strerror(errno)));
  }
  unsaved_.clear();
  if (uncommitted_lines_.empty()) transaction.put(key_, std::to_string(std::max(0L, std::ftell(file.get()))));
}

}  // namespace widen
