#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/file/text_file.h"
#include "formats/decoder.h"
#include "runtime/source.h"

namespace widen::file {

inline const std::vector<std::string> kMetadataKeys = {"file.path", "file.name", "file.size",
                                                       "file.modification-time"};

struct DecodedBlock {
  struct Fault {
    uint64_t offset;
    Malformed why;
    std::string record;
  };

  std::vector<TableChanges> tables;
  /// Without dead letters there is at most one, and the block ends before it.
  std::vector<Fault> faults;
  std::map<std::string, uint64_t> counts;
  /// Where the next block starts.
  uint64_t end = 0;
};

/// Where the first record's line end is in `text`, or npos.
size_t record_end(std::string_view text, const Format& format, char line_end);

/// Decodes runs of whole records of one file. Each thread needs its own.
class BlockDecoder {
 public:
  /// `table` and `format` must outlive it.
  BlockDecoder(const SourceTable& table, const Format& format, const TextFile& file);

  /// For the caller to fill.
  Buffer<char>& bytes() { return bytes_; }

  /// Decodes bytes(), which lie at `offset` in the file.
  DecodedBlock decode(uint64_t offset);

 private:
  void set_metadata(const TextFile& file);
  void add_rows_to(DecodedBlock& block);

  const SourceTable& table_;
  const Format& format_;
  char line_end_;
  ChangeBuilder builder_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<OwnedValue> metadata_;
  Buffer<char> bytes_;
};

}  // namespace widen::file
