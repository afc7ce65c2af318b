#include "expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "expr/utf8.h"

namespace widen::expr {
namespace {

constexpr uint32_t kMaxGroups = 99;
constexpr size_t kMaxStackBytes = size_t{8} << 20;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// What a match writes to. Each thread has its own, so that compiled patterns can be shared.
struct Workspace {
  Workspace() { pcre2_jit_stack_assign(context.get(), nullptr, stack.get()); }

  Owned<pcre2_match_data> match{pcre2_match_data_create(kMaxGroups + 1, nullptr), pcre2_match_data_free};
  Owned<pcre2_jit_stack> stack{pcre2_jit_stack_create(kMaxStackBytes, kMaxStackBytes, nullptr),
                               pcre2_jit_stack_free};
  Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

PCRE2_SPTR units(Text text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

[[noreturn]] void fail(Text what, int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  throw Fault(fmt::format("{}: {}", what, reinterpret_cast<const char*>(message.data())));
}

/// Java's `[a-z&&[^b]]` and `[a[b]]`, which PCRE2 would quietly read as something else.
bool has_nested_class(Text pattern) {
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\') {
      ++i;
    } else if (in_class && (pattern[i] == '[' || pattern.substr(i).starts_with("&&"))) {
      return true;
    } else if (pattern[i] == '[' || pattern[i] == ']') {
      in_class = pattern[i] == '[';
    }
  }
  return false;
}

/// In Java these are ASCII only, and in PCRE2 they are not.
bool has_posix_class(Text pattern) {
  return std::ranges::any_of(std::array{"{Alpha}", "{Lower}", "{Upper}", "{Space}"},
                             [&](Text name) { return pattern.find(name) != Text::npos; });
}

}  // namespace

Regex::Regex(Text pattern) {
  const std::string name = "the pattern " + excerpt(pattern);
  if (has_nested_class(pattern))
    throw Fault(name + " has [ or && inside a character class, which is not supported");
  if (has_posix_class(pattern)) throw Fault(name + " has a named class, where one such as [a-z] is needed");
  const Owned<pcre2_compile_context> context(pcre2_compile_context_create(nullptr),
                                             pcre2_compile_context_free);
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_ANYCRLF);
  int error = 0;
  size_t offset = 0;
  // ALT_BSUX reads \uXXXX.
  constexpr uint32_t kOptions = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_NEVER_BACKSLASH_C;
  code_ = {pcre2_compile(units(pattern), pattern.size(), kOptions, &error, &offset, context.get()),
           pcre2_code_free};
  if (!code_) fail(name + " is not valid", error);
  uint32_t groups = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups > kMaxGroups) throw Fault(fmt::format("{} has more than {} groups", name, kMaxGroups));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

std::optional<Text> Regex::find(Text text, size_t from, size_t group) const {
  thread_local const Workspace workspace;
  const int matched = pcre2_match(code_.get(), units(text), text.size(), from, PCRE2_NO_UTF_CHECK,
                                  workspace.match.get(), workspace.context.get());
  if (matched == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (matched < 0) fail("the pattern backtracks too much on " + excerpt(text), matched);
  if (group >= static_cast<size_t>(matched)) return std::nullopt;
  const size_t* bounds = pcre2_get_ovector_pointer(workspace.match.get()) + 2 * group;
  if (bounds[0] == PCRE2_UNSET) return std::nullopt;
  return text.substr(bounds[0], bounds[1] - bounds[0]);
}

size_t Regex::after(Text text, Text match) {
  const size_t end = match.data() + match.size() - text.data();
  return match.empty() ? end + std::max<size_t>(first_characters(text.substr(end), 1).size(), 1) : end;
}

}  // namespace widen::expr
