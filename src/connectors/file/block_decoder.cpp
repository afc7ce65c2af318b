#include "connectors/file/block_decoder.h"

namespace widen::file {
namespace {

/// Without what editors put around a record. Files that were joined have byte-order marks inside.
std::string_view trimmed(std::string_view record, const Format& format) {
  if (record.starts_with(kByteOrderMark)) record.remove_prefix(kByteOrderMark.size());
  while (record.starts_with('\n')) record.remove_prefix(1);
  while (record.ends_with('\r')) record.remove_suffix(1);
  const bool tab_is_blank = format.kind != FormatKind::Csv || format.csv.delimiter != '\t';
  const bool is_blank =
      std::ranges::all_of(record, [&](char c) { return c == ' ' || (c == '\t' && tab_is_blank); });
  return is_blank ? record.substr(0, 0) : record;
}

}  // namespace

size_t record_end(std::string_view text, const Format& format, char line_end) {
  return format.kind == FormatKind::Csv ? format.csv.record_end(text, line_end) : text.find(line_end);
}

BlockDecoder::BlockDecoder(const SourceTable& table, const Format& format, const TextFile& file)
    : table_(table),
      format_(format),
      line_end_(file.line_end()),
      builder_(table, format),
      decoder_(make_decoder(table, format, physical_fields(table))),
      metadata_(table.metadata_keys.size()) {
  set_metadata(file);
}

void BlockDecoder::set_metadata(const TextFile& file) {
  for (size_t column = 0; column < metadata_.size(); ++column) {
    const std::string& key = table_.metadata_keys[column];
    OwnedValue& value = metadata_[column];
    if (key == "file.path") {
      builder_.set_context(column, value.set_text(std::filesystem::absolute(file.path()).string()));
    } else if (key == "file.name") {
      builder_.set_context(column, value.set_text(file.path().filename().string()));
    } else if (key == "file.size") {
      builder_.set_context(column, value.set_number(static_cast<int64_t>(file.status().size)));
    } else if (key == "file.modification-time") {
      builder_.set_wire_type(column, WireType::epoch_millis());
      builder_.set_context(column, value.set_number(file.status().modified_nanos / 1'000'000));
    }
  }
}

DecodedBlock BlockDecoder::decode(uint64_t offset) {
  const std::string_view text(bytes_.data(), bytes_.size());
  *bytes_.end() = '\n';  // the file's last record may lack it
  DecodedBlock block{.end = offset + text.size()};
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::string_view line = rest.substr(0, record_end(rest, format_, line_end_));
    const std::string_view record = trimmed(line, format_);
    if (!record.empty()) {
      if (auto fault = builder_.attempt([&] { decoder_->decode(record, builder_); })) {
        block.faults.push_back({offset + at, std::move(*fault), std::string(record)});
        if (!table_.dead_letters) {
          block.end = offset + at;
          break;
        }
      } else if (std::optional<Emptying> emptying = builder_.take_emptying()) {
        add_rows_to(block);
        block.tables.push_back({.truncated_at = emptying->commit_time, .truncated_shard = emptying->shard});
      }
    }
    at += line.size() + 1;
  }
  add_rows_to(block);
  return block;
}

void BlockDecoder::add_rows_to(DecodedBlock& block) {
  SourceChanges changes = builder_.finish(block.counts);
  if (changes.rows.rows > 0) block.tables.push_back({.changes = std::move(changes)});
}

}  // namespace widen::file
