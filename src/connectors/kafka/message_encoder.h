#pragma once

#include <optional>
#include <string>

#include "connectors/kafka/message_shape.h"
#include "formats/encoder.h"

namespace widen::kafka {

struct OutgoingMessage {
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  /// 0 for the time of sending.
  int64_t epoch_millis = 0;
};

/// Turns a target's changes into messages.
class MessageEncoder {
 public:
  /// Throws UsageError.
  MessageEncoder(const TargetTable& table, const MessageShape& shape);

  std::vector<size_t> old_columns() const { return value_encoder_.old_columns(); }
  bool has_keys() const { return key_encoder_.has_value(); }

  /// The result lasts until the next call.
  OutgoingMessage encode(RowRef before, RowRef after);

 private:
  bool upserts_;
  Encoder value_encoder_;
  std::optional<Encoder> key_encoder_;
  std::optional<size_t> timestamp_column_;
  /// The zone of that column, if it holds wall-clock times.
  Zone timestamp_zone_;
  std::string key_;
  std::string value_;
};

}  // namespace widen::kafka
