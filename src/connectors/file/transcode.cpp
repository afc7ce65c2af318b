#include "connectors/file/transcode.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>

#include <cerrno>
#include <memory>

#include "data/error.h"

namespace widen::file {
namespace {

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter, iconv_close};
}

}  // namespace

bool is_known_encoding(const std::string& name) { return !name.empty() && open_converter(name) != nullptr; }

OpenFile transcode(const OpenFile& file, uint64_t size, const std::string& encoding, bool growing) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  const Converter converter = open_converter(encoding);
  OpenFile copy(std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR);
  Buffer<char> input;
  Buffer<char> output(kChunkBytes);
  uint64_t written = 0;
  for (uint64_t offset = 0; offset < size;) {
    size_t input_left = file.read(offset, std::min<uint64_t>(kChunkBytes, size - offset), input).size();
    size_t output_left = output.size();
    char* from = input.data();
    char* to = output.data();
    iconv(converter.get(), &from, &input_left, &to, &output_left);
    if (from == input.data()) {
      if (errno == EINVAL && growing) break;
      throw RunError(fmt::format("byte {} of {} is not {}. Set 'encoding' to the file's own", offset + 1,
                                 file.path().string(), encoding));
    }
    copy.write(written, {output.data(), to});
    written += to - output.data();
    offset += from - input.data();
  }
  return copy;
}

}  // namespace widen::file
