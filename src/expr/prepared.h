#pragma once

#include <optional>
#include <string>

#include "expr/call.h"

namespace widen::expr {

/// A pattern, format or path in its parsed form `T`, whose constructor takes the text and throws Fault.
/// It is nearly always a constant, which is then parsed once, and refused before the run if it is wrong.
/// Capture it in a mutable lambda.
template <typename T>
class Prepared {
 public:
  Prepared(const Call& call, size_t argument) {
    try {
      if (call.is_constant(argument)) (*this)(call.constant_text(argument));
    } catch (const Fault& fault) {
      call.refuse(fault.what(), T::kAdvice);
    }
  }

  T& operator()(Text text) {
    if (!parsed_ || text != text_) [[unlikely]] {
      parsed_.emplace(text);
      text_ = text;
    }
    return *parsed_;
  }

 private:
  std::string text_;
  std::optional<T> parsed_;
};

}  // namespace widen::expr
