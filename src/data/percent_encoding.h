#pragma once

#include <string>
#include <string_view>

namespace widen {

/// A part of a connection's URL, with each %XX replaced by its byte. Any other % stays.
std::string percent_decoded(std::string_view text);

}  // namespace widen
