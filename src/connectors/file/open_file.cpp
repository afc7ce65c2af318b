#include "connectors/file/open_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "data/error.h"

namespace widen::file {
namespace {

OpenFile::Status status_from(const struct stat& status) {
  return {status.st_ino, static_cast<uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

OpenFile::OpenFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("open");
}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

OpenFile& OpenFile::operator=(OpenFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

OpenFile::Status OpenFile::status() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail("examine");
  return status_from(status);
}

OpenFile::Status OpenFile::status_of(const std::filesystem::path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? status_from(status) : Status{};
}

std::string_view OpenFile::read(uint64_t offset, size_t size, Buffer<char>& bytes) const {
  bytes.resize(size);
  for (size_t done = 0; done < size;) {
    const ssize_t count = ::pread(descriptor_, &bytes[done], size - done, static_cast<off_t>(offset + done));
    if (count == 0) throw RunError(fmt::format("{} shrank while it was read", path_.string()));
    if (count < 0 && errno != EINTR) fail("read");
    done += std::max<ssize_t>(count, 0);
  }
  return {bytes.data(), size};
}

void OpenFile::write(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail("write");
    done += std::max<ssize_t>(count, 0);
  }
}

void OpenFile::sync() const {
  if (::fsync(descriptor_) != 0) fail("write");
}

void OpenFile::fail(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  throw RunError(fmt::format("cannot {} {}: {}", action, path_.string(), cause));
}

}  // namespace widen::file
