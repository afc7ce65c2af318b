// Times to and from text and epoch numbers.
#include <limits>

#include "expr/calendar.h"
#include "expr/exact.h"
#include "expr/prepared.h"
#include "expr/registry.h"
#include "expr/time_pattern.h"

namespace widen::expr {
namespace {

constexpr const char* kUsualPattern = "yyyy-MM-dd HH:mm:ss";
constexpr int kMillisDigits = 3;
const Type kTimestampType = Type::of(TypeId::Timestamp, kMillisDigits);
const Type kInstantType = Type::of(TypeId::TimestampLtz, kMillisDigits);

struct NamedZone : Zone {
  static constexpr const char* kAdvice = "Use a name such as 'Asia/Shanghai', 'UTC' or 'GMT+08:00'.";

  explicit NamedZone(Text name) {
    const std::optional<Zone> found = named(name);
    if (!found) throw Fault("unknown time zone " + excerpt(name));
    static_cast<Zone&>(*this) = *found;
  }
};

const TimePattern& usual_pattern() {
  static const OldTimePattern kPattern(kUsualPattern);
  return kPattern;
}

int64_t instant_of(const ParsedTimestamp& time, const Zone& zone) {
  return time.offset ? time.wall - *time.offset : zone.to_instant(time.wall);
}

void format_instant(const TimePattern& pattern, int64_t instant, const Zone& zone, std::string& out) {
  const int64_t wall = zone.to_wall(instant);
  pattern.format(wall, wall - instant, out);
}

/// Text in SQL's own form is read whatever the pattern says, as in Flink.
std::optional<int64_t> wall_of(Text text, const TimePattern& pattern) {
  std::optional<ParsedTimestamp> time = pattern.parse(text);
  if (!time && text.find_first_not_of("0123456789-:. ") == Text::npos) time = parse_timestamp(text);
  return time ? std::optional(truncate_fraction(time->wall, kMillisDigits)) : std::nullopt;
}

ExprPtr bind_date_format(Call& call) {
  const bool is_instant = call.type(0).id == TypeId::TimestampLtz;
  if (!is_instant) call.convert(0, Type::of(TypeId::Timestamp, call.type(0).precision));
  return call.lift(kStringType,
                   [pattern = Prepared<TimePattern>(call, 1), zone = is_instant ? call.context.zone : Zone()](
                       std::string& out, int64_t time, Text format) mutable {
                     format_instant(pattern(format), time, zone, out);
                   });
}

ExprPtr bind_reformat(Call& call) {
  return call.lift(kStringType,
                   [pattern = Prepared<OldTimePattern>(call, 1)](std::string& out, Text text,
                                                                 Text format) mutable -> std::optional<Text> {
                     const std::optional<ParsedTimestamp> time = usual_pattern().parse(text);
                     if (!time) return std::nullopt;
                     pattern(format).format(time->wall, 0, out);
                     return out;
                   });
}

ExprPtr bind_from_unixtime(Call& call) {
  call.convert(0, kBigIntType);
  return call.lift(kStringType, [pattern = Prepared<OldTimePattern>(call, 1), zone = call.context.zone](
                                    std::string& out, int64_t seconds, Text format) mutable {
    format_instant(pattern(format), checked_time(Int128{seconds} * kMicrosPerSecond), zone, out);
  });
}

ExprPtr bind_unix_timestamp(Call& call) {
  return call.lift(kBigIntType, [pattern = Prepared<OldTimePattern>(call, 1), zone = call.context.zone](
                                    Text text, Text format) mutable {
    const std::optional<ParsedTimestamp> time = pattern(format).parse(text);
    // Flink documents this value for text that it cannot read.
    return time ? instant_of(*time, zone) / kMicrosPerSecond : std::numeric_limits<int64_t>::min();
  });
}

ExprPtr bind_to_timestamp(Call& call) {
  return call.lift(kTimestampType,
                   [pattern = Prepared<TimePattern>(call, 1)](Text text, Text format) mutable {
                     return wall_of(text, pattern(format));
                   });
}

ExprPtr bind_to_date(Call& call) {
  return call.lift(kDateType, [pattern = Prepared<OldTimePattern>(call, 1)](Text text, Text format) mutable {
    const std::optional<ParsedTimestamp> time = pattern(format).parse(text);
    return time ? std::optional(floor_div(time->wall, kMicrosPerDay)) : std::nullopt;
  });
}

ExprPtr bind_instant_from_text(Call& call) {
  return call.lift(
      kInstantType, [pattern = Prepared<TimePattern>(call, 1), zone = Prepared<NamedZone>(call, 2)](
                        Text text, Text format, Text zone_name) mutable {
        const std::optional<ParsedTimestamp> time = pattern(format).parse(text);
        return time ? std::optional(truncate_fraction(instant_of(*time, zone(zone_name)), kMillisDigits))
                    : std::nullopt;
      });
}

ExprPtr bind_instant_from_number(Call& call) {
  const int64_t precision = call.constant_integer(1);
  if (precision != 0 && precision != kMillisDigits) {
    call.refuse("TO_TIMESTAMP_LTZ counts seconds or milliseconds",
                "Give 0 for seconds, or 3 for milliseconds.");
  }
  if (call.type(0).is_floating()) call.convert(0, Type::decimal(kMaxDecimalDigits, kMaxFractionDigits));
  const int extra_digits = call.type(0).scale + static_cast<int>(precision) - kMillisDigits;
  return call.lift(kInstantType, [extra_digits](Int128 count) -> std::optional<int64_t> {
    const Int128 millis = extra_digits >= 0 ? quotient(count, kPowersOfTen[extra_digits])
                                            : rescale(count, extra_digits, 0).value_or(count);
    if (!fits_64_bits(millis) || !is_valid_time(millis * kMicrosPerMilli)) return std::nullopt;
    return static_cast<int64_t>(millis) * kMicrosPerMilli;
  });
}

ExprPtr bind_convert_zone(Call& call) {
  return call.lift(
      kStringType,
      [from = Prepared<NamedZone>(call, 1), to = Prepared<NamedZone>(call, 2)](
          std::string& out, Text text, Text from_name, Text to_name) mutable -> std::optional<Text> {
        const std::optional<ParsedTimestamp> time = usual_pattern().parse(text);
        if (!time) return std::nullopt;
        format_instant(usual_pattern(), instant_of(*time, from(from_name)), to(to_name), out);
        return out;
      });
}

}  // namespace

void add_time_texts(Registry& registry) {
  registry.add({"DATE_FORMAT"}, {kTemporal, kText}, bind_date_format);
  registry.add({"DATE_FORMAT"}, {kText, kText}, bind_reformat);
  registry.add({"FROM_UNIXTIME"}, {kNumber, kText.or_else(kUsualPattern)}, bind_from_unixtime);
  registry.add({"UNIX_TIMESTAMP"}, {kText, kText.or_else(kUsualPattern)}, bind_unix_timestamp);
  registry.add({"TO_TIMESTAMP"}, {kText, kText.or_else(kUsualPattern)}, bind_to_timestamp);
  registry.add({"TO_DATE"}, {kText},
               [](Call& call) { return try_cast(call.arguments[0], kDateType, call.context); });
  registry.add({"TO_DATE"}, {kText, kText}, bind_to_date);
  registry.add({"TO_TIMESTAMP_LTZ"}, {kNumber, kInteger.or_else("3")}, bind_instant_from_number);
  registry.add({"TO_TIMESTAMP_LTZ"}, {kText, kText.or_else(kUsualPattern), kText.or_else("UTC")},
               bind_instant_from_text);
  registry.add({"CONVERT_TZ"}, {kText, kText, kText}, bind_convert_zone);
}

}  // namespace widen::expr
