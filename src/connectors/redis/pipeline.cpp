#include "connectors/redis/pipeline.h"

#include <array>
#include <charconv>

namespace widen::redis {
namespace {

constexpr std::string_view kLineEnd = "\r\n";

/// CRC-16/XMODEM of each byte.
constexpr std::array<uint16_t, 256> kChecksums = [] {
  std::array<uint16_t, 256> checksums{};
  for (size_t byte = 0; byte < checksums.size(); ++byte) {
    size_t sum = byte << 8;
    for (int bit = 0; bit < 8; ++bit) sum = (sum << 1) ^ ((sum & 0x8000) != 0 ? 0x1021 : 0);
    checksums[byte] = static_cast<uint16_t>(sum);
  }
  return checksums;
}();

/// What is between the first "{" and the next "}", unless that is empty. Else the whole key.
std::string_view hashed_part(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  return close == std::string_view::npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

uint32_t slot_of(std::string_view key) {
  uint16_t sum = 0;
  for (const char byte : hashed_part(key))
    sum = static_cast<uint16_t>(sum << 8) ^ kChecksums[(sum >> 8) ^ static_cast<uint8_t>(byte)];
  return sum % kSlots;
}

}  // namespace

void Pipeline::begin_request(std::string_view key) { entries_.push_back({bytes_.size(), 0, slot_of(key)}); }

void Pipeline::add_command(std::initializer_list<std::string_view> words) {
  begin_command(words.size());
  for (const std::string_view word : words) add_word(word);
}

void Pipeline::begin_command(size_t words) {
  ++entries_.back().commands;
  add_header('*', words);
}

void Pipeline::add_word(std::string_view word) {
  add_header('$', word.size());
  bytes_.append(word);
  bytes_.append(kLineEnd);
}

Pipeline::Request Pipeline::operator[](size_t request) const {
  const Entry& entry = entries_[request];
  const size_t end = request + 1 < size() ? entries_[request + 1].begin : bytes_.size();
  return {{bytes_.data() + entry.begin, end - entry.begin}, entry.commands, entry.slot};
}

void Pipeline::add_header(char kind, size_t count) {
  constexpr size_t kMostDigits = 20;
  bytes_.push_back(kind);
  char* digits = bytes_.extend(kMostDigits);
  bytes_.resize(std::to_chars(digits, digits + kMostDigits, count).ptr - bytes_.data());
  bytes_.append(kLineEnd);
}

}  // namespace widen::redis
