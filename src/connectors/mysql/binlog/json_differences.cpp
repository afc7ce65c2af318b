// It edits the text itself, so that all else keeps its spelling. MySQL writes one space after each comma and
// colon and none elsewhere, and sorts an object's members by the length of their keys, then by their bytes.

#include "connectors/mysql/binlog/json_differences.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "connectors/mysql/binlog/bytes.h"
#include "connectors/mysql/binlog/json.h"

namespace widen::mysql {
namespace {

enum class Operation : uint8_t { Replace, Insert, Remove };

/// An element of an array, or a member of an object with its key. These are offsets in the text.
struct Item {
  size_t begin;
  size_t value;
  size_t end;
};

size_t string_end(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

size_t value_end(std::string_view text, size_t at) {
  for (size_t depth = 0; at < text.size(); at = text[at] == '"' ? string_end(text, at) : at + 1) {
    const bool closes = text[at] == '}' || text[at] == ']';
    if (depth == 0 && (closes || text[at] == ',')) break;
    if (closes) --depth;
    if (text[at] == '{' || text[at] == '[') ++depth;
  }
  return at;
}

std::vector<Item> items_of(std::string_view text, const Item& container) {
  const bool is_object = text[container.value] == '{';
  std::vector<Item> items;
  for (size_t at = container.value + 1; at + 1 < container.end; at = items.back().end + 2) {
    const size_t value = is_object ? std::min(string_end(text, at) + 2, container.end) : at;
    items.push_back({at, value, value_end(text, value)});
  }
  return items;
}

/// MySQL escapes only quotes, backslashes and control characters.
std::pair<size_t, std::string> sort_key(std::string_view quoted) {
  constexpr std::string_view kLetters = "bfnrt";
  std::string key;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    uint8_t byte = quoted[i];
    if (byte == '\\' && quoted[++i] == 'u' && i + 4 < quoted.size()) {
      std::from_chars(quoted.data() + i + 1, quoted.data() + i + 5, byte, 16);
      i += 4;
    } else if (byte == '\\') {
      const size_t letter = kLetters.find(quoted[i]);
      byte = letter == std::string_view::npos ? quoted[i] : "\b\f\n\r\t"[letter];
    }
    key += static_cast<char>(byte);
  }
  return {key.size(), key};
}

/// Where one step of a path leads among some items, or where an item would have to be put for it.
struct Step {
  size_t index = 0;
  bool exists = false;
  /// What comes before the value of an item that is put there.
  std::string label;
};

/// Passes `name` or `"name"`.
Step member_step(std::string_view& path, std::string_view text, const std::vector<Item>& items) {
  const bool is_quoted = path.starts_with('"');
  const std::string name(path.substr(0, is_quoted ? string_end(path, 0) : path.find_first_of(".[")));
  path.remove_prefix(name.size());
  const std::string quoted = is_quoted ? name : '"' + name + '"';
  const auto wanted = sort_key(quoted);
  const auto key_of = [&](const Item& item) {
    return sort_key(text.substr(item.begin, string_end(text, item.begin) - item.begin));
  };
  const auto found =
      std::ranges::partition_point(items, [&](const Item& item) { return key_of(item) < wanted; });
  return {static_cast<size_t>(found - items.begin()), found != items.end() && key_of(*found) == wanted,
          quoted + ": "};
}

/// Passes `3]`, `last]` or `last-3]`.
Step element_step(std::string_view& path, size_t count) {
  const size_t close = path.find(']');
  if (close == std::string_view::npos) throw_damaged();
  const bool from_end = path.starts_with("last");
  size_t index = 0;
  std::from_chars(path.data() + (from_end ? std::min(close, sizeof "last") : 0), path.data() + close, index);
  path.remove_prefix(close + 1);
  if (index >= count) return {from_end ? 0 : count};
  return {from_end ? count - 1 - index : index, true};
}

void insert(std::string& text, const Item& container, const std::vector<Item>& items, size_t index,
            const std::string& item) {
  if (index < items.size()) {
    text.insert(items[index].begin, item + ", ");
  } else {
    text.insert(container.end - 1, items.empty() ? item : ", " + item);
  }
}

void remove(std::string& text, const std::vector<Item>& items, size_t index) {
  const bool is_last = index + 1 == items.size();
  const size_t begin = is_last && index > 0 ? items[index - 1].end : items[index].begin;
  text.erase(begin, (is_last ? items[index].end : items[index + 1].begin) - begin);
}

bool apply(Operation operation, std::string_view path, const std::string& value, std::string& text) {
  if (!path.starts_with('$')) throw_damaged();
  path.remove_prefix(1);
  Item at{0, 0, text.size()};
  while (!path.empty()) {
    const bool is_member = path[0] == '.';
    path.remove_prefix(1);
    if (at.value == at.end || text[at.value] != (is_member ? '{' : '[')) return false;
    const std::vector<Item> items = items_of(text, at);
    const Step step = is_member ? member_step(path, text, items) : element_step(path, items.size());
    if (path.empty() && operation == Operation::Insert && !(is_member && step.exists)) {
      insert(text, at, items, step.index, step.label + value);
      return true;
    }
    if (!step.exists) return false;
    if (path.empty() && operation == Operation::Remove) {
      remove(text, items, step.index);
      return true;
    }
    at = items[step.index];
  }
  text.replace(at.value, at.end - at.value, value);
  return operation == Operation::Replace;
}

}  // namespace

std::optional<std::string> apply_json_differences(std::string_view before, std::string_view differences) {
  std::string text(before);
  for (ByteReader in(differences); !in.done();) {
    const auto operation = static_cast<Operation>(in.byte());
    const std::string_view path = in.bytes(in.packed_number());
    std::string value;
    if (operation != Operation::Remove)
      format_json(in.bytes(in.packed_number()), /*marks_whole_doubles=*/true, value);
    if (!apply(operation, path, value, text)) return std::nullopt;
  }
  return text;
}

}  // namespace widen::mysql
