#pragma once

#include "formats/envelope_decoder.h"

namespace widen {

/// 'canal-json': a message holds the rows of one statement, with every value as a string.
class CanalDecoder final : public EnvelopeDecoder {
 public:
  using EnvelopeDecoder::EnvelopeDecoder;

  Moment moment() const override;
  std::string_view description() override;
  TableShape shape() override { return canal_shape(*message_); }

 private:
  Envelope parse(std::string_view record) override;
  void add_rows(ChangeBuilder& out) override;

  const JsonNode* message_ = nullptr;
};

}  // namespace widen
