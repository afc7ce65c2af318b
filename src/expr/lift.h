#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/expr.h"

// Lifts a lambda over single values to a loop over columns. The lambda's own signature says how:
//
//   parameters  int64_t, Int128 (either integer width), double or Text, one for each argument, and
//               perhaps a final Rest. A row with a NULL argument is NULL, and the lambda is not called.
//               A first parameter `std::string&` is an empty buffer in which to build the result.
//   result      one of the same types or bool, std::optional of it if it may be NULL, or void for "the
//               buffer". To fail the row, throw Fault.
namespace widen::expr {

using Text = std::string_view;

class Fault : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail_overflow(const Type& result);

/// Functions that can blow a short string up fail the row rather than pass this.
inline constexpr int64_t kMaxStringBytes = int64_t{16} << 20;
void check_string_size(Int128 bytes);

/// An argument's values. A constant stays one row, which the mask makes every row read.
struct Operand {
  ColumnPtr column;
  size_t row_mask;
};

/// The remaining arguments of one row.
struct Rest {
  std::span<const Operand> operands;
  size_t row;

  size_t size() const { return operands.size(); }
  template <typename T>
  T at(size_t i) const {
    return operands[i].column->at<T>(row & operands[i].row_mask);
  }
};

/// Likewise, but the lambda is also called where they are NULL.
struct RestOrNull : Rest {
  bool is_null(size_t i) const { return operands[i].column->is_null(row & operands[i].row_mask); }
};

namespace lifting {

/// What every loop needs, kept out of the template.
struct Frame {
  /// The first `strict` arguments make a row NULL.
  Frame(const Expr& call, const Batch& input, size_t strict, Failures& failures);
  void fail(size_t row, const Fault& fault);

  Failures& failures;
  std::vector<Operand> operands;
  /// Strings are appended. Other values are there from the start, as zeros.
  Column result;
  Buffer<uint8_t> is_null;
};

template <typename T>
class Reader {
 public:
  explicit Reader(std::span<const Operand> from)
      : values_(from[0].column->values<T>().data()), mask_(from[0].row_mask) {}
  T operator[](size_t row) const { return values_[row & mask_]; }

 private:
  const T* values_;
  size_t mask_;
};

template <>
class Reader<Int128> {
 public:
  explicit Reader(std::span<const Operand> from)
      : narrow_(from), wide_(from), is_wide_(from[0].column->physical() == Physical::Int128) {}
  Int128 operator[](size_t row) const { return is_wide_ ? wide_[row].value : narrow_[row]; }

 private:
  struct Stored {
    Int128 value;
  };
  Reader<int64_t> narrow_;
  Reader<Stored> wide_;
  bool is_wide_;
};

template <>
class Reader<Text> {
 public:
  explicit Reader(std::span<const Operand> from)
      : bytes_(from[0].column->bytes().data()),
        offsets_(from[0].column->offsets().data()),
        mask_(from[0].row_mask) {}
  Text operator[](size_t row) const {
    const uint32_t* offset = offsets_ + (row & mask_);
    return {bytes_ + offset[0], offset[1] - offset[0]};
  }

 private:
  const char* bytes_;
  const uint32_t* offsets_;
  size_t mask_;
};

template <std::derived_from<Rest> T>
class Reader<T> {
 public:
  explicit Reader(std::span<const Operand> from) : operands_(from) {}
  T operator[](size_t row) const { return T{Rest{operands_, row}}; }

 private:
  std::span<const Operand> operands_;
};

class Writer {
 public:
  explicit Writer(Column& column)
      : column_(column),
        values_(column.values<char>().data()),
        is_wide_(column.physical() == Physical::Int128) {}

  void put(size_t row, std::integral auto value) { store<int64_t>(values_ + row * sizeof(int64_t), value); }
  void put(size_t row, double value) { store(values_ + row * sizeof(double), value); }
  void put(size_t row, Int128 value) {
    is_wide_ ? store(values_ + row * sizeof(Int128), value) : put(row, static_cast<int64_t>(value));
  }
  void put(size_t /*row*/, Text value) { column_.append_text(value); }
  template <typename T>
  void put(size_t row, const std::optional<T>& value) {
    value ? put(row, *value) : put_null(column_, row);
  }
  static void put_null(Column& column, size_t row) {
    if (column.physical() == Physical::String) return column.append_null();
    column.nulls()[row] = 1;
  }

 private:
  Column& column_;
  char* values_;
  bool is_wide_;
};

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <bool kHasBuffer, typename Result, typename... Parameters>
struct Loop {
  static constexpr bool kMayReturnNull = kIsOptional<Result>;
  /// How many arguments make the result NULL by being so.
  static constexpr size_t kStrict =
      (std::is_same_v<Parameters, RestOrNull> || ...) ? sizeof...(Parameters) - 1 : SIZE_MAX;

  /// `scalar` is a copy, so a mutable lambda may keep a cache without sharing it between threads.
  template <typename Scalar>
  static ColumnPtr run(Scalar scalar, const Expr& call, const Batch& input, Failures& failures) {
    Frame frame(call, input, kStrict, failures);
    [&]<size_t... I>(std::index_sequence<I...>) {
      each_row(scalar, frame, Reader<Parameters>(std::span(frame.operands).subspan(I))...);
    }
    (std::index_sequence_for<Parameters...>());
    return share(std::move(frame.result));
  }

  template <typename Scalar>
  static void each_row(Scalar& scalar, Frame& frame, const Reader<Parameters>... readers) {
    const std::span<const uint8_t> is_null = frame.is_null;
    Writer out(frame.result);
    std::string buffer;
    for (size_t row = 0; row < is_null.size(); ++row) {
      try {
        if constexpr (kHasBuffer) buffer.clear();
        if (is_null[row] != 0) {
          Writer::put_null(frame.result, row);
        } else if constexpr (std::is_void_v<Result>) {
          scalar(buffer, readers[row]...);
          out.put(row, Text(buffer));
        } else if constexpr (kHasBuffer) {
          out.put(row, scalar(buffer, readers[row]...));
        } else {
          out.put(row, scalar(readers[row]...));
        }
      } catch (const Fault& fault) {
        frame.fail(row, fault);
      }
    }
  }
};

// These only name the Loop that suits a lambda's call operator.
template <typename Result, typename... Parameters>
struct LoopOf : std::type_identity<Loop<false, Result, Parameters...>> {};
template <typename Result, typename... Parameters>
struct LoopOf<Result, std::string&, Parameters...> : std::type_identity<Loop<true, Result, Parameters...>> {};
template <typename Lambda, typename Result, typename... Parameters>
LoopOf<Result, Parameters...> loop_of(Result (Lambda::*)(Parameters...) const);
template <typename Lambda, typename Result, typename... Parameters>
LoopOf<Result, Parameters...> loop_of(Result (Lambda::*)(Parameters...));

}  // namespace lifting

template <typename Scalar>
using Lifted = typename decltype(lifting::loop_of(&Scalar::operator()))::type;

}  // namespace widen::expr
