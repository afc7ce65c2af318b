#include "connectors/mysql/binlog/gtid.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "connectors/mysql/binlog/values.h"
#include "data/time.h"

namespace widen::mysql {
namespace {

constexpr size_t kUuidSize = 16;

/// A number of MySQL's serialization library: the low ones of its first byte count the further bytes.
uint64_t read_varying(ByteReader& in) {
  const int further = std::countr_one(ByteReader(in).byte());
  if (further < 8) return in.number(further + 1) >> (further + 1);
  in.byte();
  return in.number(8);
}

void read_tagged(ByteReader in, TransactionStart& start) {
  enum { kUuid = 1, kNumber = 2, kTag = 3, kImmediateTime = 6, kOriginalTime = 7 };
  in.byte();  // the format's version
  read_varying(in);
  read_varying(in);
  // Numbered fields follow, in order, and some are left out.
  for (uint64_t field = read_varying(in); field <= kOriginalTime; field = read_varying(in)) {
    if (field == kUuid) {
      for (size_t i = 0; i < kUuidSize; ++i) start.gtid.origin += static_cast<char>(read_varying(in));
      continue;
    }
    const uint64_t value = read_varying(in);
    if (field == kNumber) start.gtid.number = value >> 1;  // the low bit is the sign
    if (field == kTag) start.gtid.origin += in.bytes(value);
    if (field >= kImmediateTime && value != 0) start.commit_time = static_cast<int64_t>(value);
  }
}

void read_untagged(ByteReader in, bool anonymous, TransactionStart& start) {
  constexpr size_t kLogicalClockSize = 17;
  constexpr uint64_t kOriginalTimeFollows = uint64_t{1} << 55;
  in.byte();
  const std::string_view uuid = in.bytes(kUuidSize);
  if (!anonymous) start.gtid.origin = uuid;
  start.gtid.number = in.number(8);
  if (in.rest().size() <= kLogicalClockSize) return;  // before 8.0 there are only the header's seconds
  in.bytes(kLogicalClockSize);
  const uint64_t immediate = in.number(7);
  const uint64_t original = (immediate & kOriginalTimeFollows) != 0 ? in.number(7) : 0;
  start.commit_time = static_cast<int64_t>(original != 0 ? original : immediate & ~kOriginalTimeFollows);
}

}  // namespace

void TransactionStart::read(const Event& event) {
  gtid.origin.clear();
  commit_time = event.seconds * kMicrosPerSecond;
  begins = xa = false;
  ByteReader in(event.body);
  if (event.type == EventType::MariaDbGtid) {
    constexpr uint8_t kStandalone = 1;
    constexpr uint8_t kPreparedXa = 64;
    gtid.number = in.number(8);
    gtid.origin = std::to_string(in.number(4));
    gtid.server_id = event.server_id;
    const uint8_t flags = in.byte();
    begins = (flags & kStandalone) == 0;
    xa = (flags & kPreparedXa) != 0;
  } else if (event.type == EventType::TaggedGtid) {
    read_tagged(in, *this);
  } else {
    read_untagged(in, event.type == EventType::AnonymousGtid, *this);
  }
}

GtidSet::GtidSet(std::string_view text) {
  const std::string compact = absl::StrReplaceAll(std::string(text), {{"\n", ""}, {" ", ""}});
  for (const absl::string_view item : absl::StrSplit(compact, ',', absl::SkipEmpty())) {
    const std::vector<std::string> parts = absl::StrSplit(item, ':');
    if (parts.size() == 1) {
      const std::vector<std::string> numbers = absl::StrSplit(item, '-');
      add({numbers.at(0), std::stoull(numbers.at(2)), static_cast<uint32_t>(std::stoul(numbers.at(1)))});
      continue;
    }
    const std::string uuid = absl::HexStringToBytes(absl::StrReplaceAll(parts[0], {{"-", ""}}));
    std::string tag;
    for (const std::string& part : std::span(parts).subspan(1)) {
      if (absl::ascii_isdigit(part[0])) {
        runs_[uuid + tag][std::stoull(part)] = std::stoull(part.substr(part.find('-') + 1));
      } else {
        tag = part;
      }
    }
  }
}

void GtidSet::add(const Gtid& gtid) {
  if (gtid.origin.size() < kUuidSize) {
    last_[gtid.origin] = gtid;
    return;
  }
  Runs& runs = runs_[gtid.origin];
  const auto next = runs.upper_bound(gtid.number);
  const bool extends = next != runs.begin() && std::prev(next)->second + 1 >= gtid.number;
  const auto run = extends ? std::prev(next) : runs.emplace(gtid.number, gtid.number).first;
  run->second = std::max(run->second, gtid.number);
  if (next != runs.end() && next->first == run->second + 1) {
    run->second = next->second;
    runs.erase(next);
  }
}

std::string GtidSet::text() const {
  std::string out;
  for (const auto& [domain, gtid] : last_)
    out += fmt::format(",{}-{}-{}", domain, gtid.server_id, gtid.number);
  for (const auto& [origin, runs] : runs_) {
    format_uuid(origin.substr(0, kUuidSize), out += ',');
    if (origin.size() > kUuidSize) out += ":" + origin.substr(kUuidSize);
    for (const auto& [first, last] : runs) out += fmt::format(":{}-{}", first, last);
  }
  return out.erase(0, 1);
}

bool GtidSet::contains(const GtidSet& other) const {
  for (const auto& [origin, runs] : other.runs_) {
    const auto own = runs_.find(origin);
    if (own == runs_.end()) return false;
    for (const auto& [first, last] : runs) {
      const auto next = own->second.upper_bound(first);
      if (next == own->second.begin() || std::prev(next)->second < last) return false;
    }
  }
  return true;
}

bool GtidSet::shares_an_origin_with(const GtidSet& other) const {
  const auto is_shared = [&](const auto& entry) {
    return other.runs_.contains(entry.first) || other.last_.contains(entry.first);
  };
  return std::ranges::any_of(runs_, is_shared) || std::ranges::any_of(last_, is_shared);
}

std::string GtidSet::encoded() const {
  // Servers before 8.3 know no tags, so their format is used for as long as it will do.
  const bool tagged =
      std::ranges::any_of(runs_, [](const auto& entry) { return entry.first.size() > kUuidSize; });
  std::string out;
  append_little_endian(tagged ? uint64_t{1} << 56 | runs_.size() << 8 | 1 : runs_.size(), 8, out);
  for (const auto& [origin, runs] : runs_) {
    out.append(origin, 0, kUuidSize);
    if (tagged) out.append(1, static_cast<char>((origin.size() - kUuidSize) << 1)).append(origin, kUuidSize);
    append_little_endian(runs.size(), 8, out);
    for (const auto& [first, last] : runs) {
      append_little_endian(first, 8, out);
      append_little_endian(last + 1, 8, out);
    }
  }
  return out;
}

}  // namespace widen::mysql
