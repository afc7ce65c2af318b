#pragma once

#include "formats/envelope_decoder.h"

namespace widen {

/// 'canal-json': a message holds the rows of one statement, with every value as a string.
class CanalDecoder final : public EnvelopeDecoder {
 public:
  using EnvelopeDecoder::EnvelopeDecoder;

  void decode(std::string_view record, ChangeBuilder& out) override;
};

}  // namespace widen
