// Hashes, and bytes or numbers as text.
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>

#include "expr/prepared.h"
#include "expr/registry.h"
#include "expr/utf8.h"

namespace widen::expr {
namespace {

void append_hex(std::string& out, Text bytes, const char* digits) {
  for (const unsigned char byte : bytes) (out += digits[byte >> 4]) += digits[byte & 15];
}

std::optional<Text> unhex(std::string& out, Text digits) {
  if (!std::ranges::all_of(digits, absl::ascii_isxdigit)) return std::nullopt;
  // Flink reads an odd first digit as zero.
  out.assign(digits.size() % 2, '\0');
  return out += absl::HexStringToBytes({digits.data() + digits.size() % 2, digits.size() / 2 * 2});
}

ExprPtr digest(const Call& call, const std::string& algorithm) {
  const std::shared_ptr<EVP_MD> method(EVP_MD_fetch(nullptr, algorithm.c_str(), nullptr), EVP_MD_free);
  if (!method) call.refuse("this machine's OpenSSL has no " + algorithm, "Use another hash, such as SHA256.");
  return call.lift(kStringType, [method](std::string& out, Text data) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
    unsigned size = 0;
    if (EVP_Digest(data.data(), data.size(), hash.data(), &size, method.get(), nullptr) != 1)
      throw std::bad_alloc();
    append_hex(out, {reinterpret_cast<const char*>(hash.data()), size}, "0123456789abcdef");
  });
}

ExprPtr bind_sha2(Call& call) {
  const int64_t bits = call.constant_integer(1);
  if (bits != 224 && bits != 256 && bits != 384 && bits != 512) {
    call.refuse(fmt::format("SHA2 has no length of {} bits", bits), "Use 224, 256, 384 or 512.");
  }
  return digest(call, fmt::format("SHA{}", bits));
}

icu::UnicodeString utf16(Text text) {
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
}

/// Flink's HASH_CODE of a string: the magnitude of Java's String.hashCode().
int64_t hash_code(Text text) {
  const icu::UnicodeString units = utf16(text);
  uint32_t hash = 0;
  for (int32_t i = 0; i < units.length(); ++i) hash = hash * 31 + units[i];
  return static_cast<int32_t>(static_cast<int32_t>(hash) < 0 ? -hash : hash);
}

class Charset {
 public:
  static constexpr const char* kAdvice = "Use a name such as 'UTF-8', 'ISO-8859-1', 'UTF-16BE' or 'GBK'.";

  explicit Charset(Text name) : name_(name) { open(); }

  void encode(Text text, std::string& out) const {
    const icu::LocalUConverterPointer converter = open();
    UErrorCode status = U_ZERO_ERROR;
    if (ucnv_getMaxCharSize(converter.getAlias()) == 1)
      ucnv_setSubstChars(converter.getAlias(), "?", 1, &status);
    const icu::UnicodeString units = utf16(text);
    out.resize(UCNV_GET_MAX_BYTES_FOR_STRING(units.length(), ucnv_getMaxCharSize(converter.getAlias())));
    out.resize(units.extract(out.data(), static_cast<int32_t>(out.size()), converter.getAlias(), status));
  }

  void decode(Text bytes, std::string& out) const {
    UErrorCode status = U_ZERO_ERROR;
    icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), open().getAlias(), status)
        .toUTF8String(out);
  }

 private:
  icu::LocalUConverterPointer open() const {
    // Java's UTF-16 is big-endian after a byte-order mark, where ICU's follows the machine.
    const char* name = ucnv_compareNames(name_.c_str(), "UTF-16") == 0 ? "UTF-16,version=2" : name_.c_str();
    UErrorCode status = U_ZERO_ERROR;
    const bool is_name = !name_.empty() && name_.find_first_of("/.,") == std::string::npos;
    icu::LocalUConverterPointer converter(is_name ? ucnv_open(name, &status) : nullptr);
    if (converter.isNull() != 0) throw Fault("unknown character set " + excerpt(name_));
    return converter;
  }

  std::string name_;
};

Text from_base64(std::string& out, Text text) {
  if (!absl::Base64Unescape({text.data(), text.size()}, &out)) throw Fault(excerpt(text) + " is not base64");
  if (!is_utf8(out)) throw Fault(excerpt(text) + " is not the base64 of UTF-8 text");
  return out;
}

}  // namespace

void add_encodings(Registry& registry) {
  registry.add({"MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512"}, {kData},
               [](Call& call) { return digest(call, call.name); });
  registry.add({"SHA2"}, {kData, kInteger}, bind_sha2);
  registry.add<hash_code>({"HASH_CODE"}, {kText}, kIntType);
  registry.add({"HASH_CODE"}, {kInteger}, [](Call& call) {
    return call.lift(kIntType, [is_long = call.type(0).id == TypeId::BigInt](int64_t value) {
      return static_cast<int32_t>(is_long ? value ^ (value >> 32) : value);
    });
  });
  registry.add({"TO_BASE64"}, {kData}, kStringType, [](std::string& out, Text data) {
    absl::Base64Escape({data.data(), data.size()}, &out);
  });
  registry.add<from_base64>({"FROM_BASE64"}, {kData}, kStringType);
  registry.add({"HEX"}, {kData}, kStringType,
               [](std::string& out, Text data) { append_hex(out, data, "0123456789ABCDEF"); });
  registry.add({"HEX"}, {kInteger}, kStringType, [](std::string& out, int64_t value) {
    fmt::format_to(std::back_inserter(out), "{:X}", static_cast<uint64_t>(value));
  });
  registry.add({"BIN"}, {kInteger}, kStringType, [](std::string& out, int64_t value) {
    fmt::format_to(std::back_inserter(out), "{:b}", static_cast<uint64_t>(value));
  });
  registry.add<unhex>({"UNHEX"}, {kText}, kBytesType);
  registry.add({"ENCODE"}, {kText, kText}, [](Call& call) {
    return call.lift(kBytesType,
                     [charset = Prepared<Charset>(call, 1)](std::string& out, Text text, Text name) mutable {
                       charset(name).encode(text, out);
                     });
  });
  registry.add({"DECODE"}, {kBytes, kText}, [](Call& call) {
    return call.lift(kStringType,
                     [charset = Prepared<Charset>(call, 1)](std::string& out, Text bytes, Text name) mutable {
                       charset(name).decode(bytes, out);
                     });
  });
}

}  // namespace widen::expr
