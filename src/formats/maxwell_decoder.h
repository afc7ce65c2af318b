#pragma once

#include "formats/envelope_decoder.h"

namespace widen {

/// 'maxwell-json': a message holds one row.
class MaxwellDecoder final : public EnvelopeDecoder {
 public:
  using EnvelopeDecoder::EnvelopeDecoder;

  Moment moment() const override;

 private:
  Envelope parse(std::string_view record) override;
  void add_rows(ChangeBuilder& out) override;

  const JsonNode* message_ = nullptr;
};

}  // namespace widen
