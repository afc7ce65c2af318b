#pragma once

#include <filesystem>
#include <set>

#include "runtime/source.h"
#include "state/store.h"

namespace widen {

/// A file of bad records, as JSON Lines. It is synced before the commit that moves past them, so none is
/// lost. What a crashed or throwaway run has written already is not written again.
class DeadLetters final : public Durable {
 public:
  /// A relative path is in the state folder.
  DeadLetters(Store& store, const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  void add(const std::string& table, const BadRecord& record);
  void save(Transaction& transaction) override;

 private:
  std::string key_;
  std::filesystem::path path_;
  std::multiset<std::string> uncommitted_lines_;
  std::string unsaved_;
  bool has_news_ = false;
};

}  // namespace widen
