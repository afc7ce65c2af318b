#pragma once

#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/file/block_decoder.h"
#include "connectors/file/settings.h"
#include "connectors/file/text_file.h"

namespace widen::file {

/// Cuts one file into blocks of whole records, decodes several at a time, and returns them in order.
class FileReader {
 public:
  /// Goes on from `offset`, where a record starts. `table` and `settings` must outlive the reader.
  FileReader(const SourceTable& table, const Settings& settings, TextFile file, uint64_t offset);

  TextFile& file() { return file_; }

  /// Nothing at the end of the file, or before a last record that may still be being written.
  std::optional<DecodedBlock> next();

 private:
  void read_header();
  bool start_block();
  size_t read_whole_records(Buffer<char>& bytes);
  size_t whole_records_in(std::string_view text) const;
  bool is_complete(std::string_view last_record) const;
  [[noreturn]] void fail_at(uint64_t offset, std::string_view cause);

  const SourceTable& table_;
  const Settings& settings_;
  /// With what this file's header says.
  Format format_;
  TextFile file_;
  /// Of the first byte that is in no block yet.
  uint64_t offset_;
  bool exhausted_ = false;
  bool at_oversized_record_ = false;
  size_t blocks_started_ = 0;
  /// Used in turn.
  std::vector<std::unique_ptr<BlockDecoder>> decoders_;
  /// Last, so that its threads end before what they use.
  std::deque<std::future<DecodedBlock>> running_;
};

}  // namespace widen::file
