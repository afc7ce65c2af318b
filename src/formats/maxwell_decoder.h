#pragma once

#include "formats/envelope_decoder.h"

namespace widen {

/// 'maxwell-json': a message holds one row.
class MaxwellDecoder final : public EnvelopeDecoder {
 public:
  using EnvelopeDecoder::EnvelopeDecoder;

  void decode(std::string_view record, ChangeBuilder& out) override;
};

}  // namespace widen
