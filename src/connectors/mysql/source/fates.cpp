#include "connectors/mysql/source/fates.h"

#include <utility>

#include "connectors/mysql/source/pattern.h"

namespace widen::mysql {
namespace {

class Fates {
 public:
  Fates(const FollowedTable& table, const Dialect& dialect) : table_(table), dialect_(dialect) {}

  void apply(const Effect& effect) {
    switch (effect.kind) {
      using enum Effect::Kind;
      case Create:
        return create(effect);
      case Alter:
        return alter(touch(effect.table), effect.alteration);
      case Rename:
        return rename(effect.table, effect.other);
      case DropDatabase:
        return drop_database(effect.table.database);
      case Drop:
        touch(effect.table) = {};
        return;
      case Unreadable:
        touch(effect.table) = {.exists = true};
        return;
      case Truncate:
      case ChangeRows:
        touch(effect.table).rows = effect.kind == Truncate ? Fate::Rows::None : Fate::Rows::Unknown;
        return;
      default:
        return;
    }
  }

  std::map<TableName, Fate> result() && { return std::move(fates_); }

 private:
  Fate at(const TableName& name) const {
    if (const auto touched = fates_.find(name); touched != fates_.end()) return touched->second;
    if (const auto shadow = table_.shadows.find(name); shadow != table_.shadows.end())
      return {true, shadow->second};
    const Shard* shard = table_.find(name);
    if (shard == nullptr || shard->state == Shard::State::Unknown)
      return {.exists = true};  // for all that is known
    if (shard->state == Shard::State::Gone) return {};
    return {true, shard->definition, Fate::Rows::Same, false};
  }

  Fate& touch(const TableName& name) { return fates_.try_emplace(name, at(name)).first->second; }

  void create(const Effect& effect) {
    Fate& fate = touch(effect.table);
    if (effect.is_conditional && fate.exists) return;
    fate = {true,
            effect.other.table.empty() ? altered({effect.table}, effect.alteration, dialect_)
                                       : at(effect.other).definition,
            Fate::Rows::None};
    if (!fate.definition) return;
    fate.definition->name = effect.table;
    if (const Shard* original = table_.find(replaced_by(effect.table).value_or(TableName())))
      inherit_ids(*fate.definition, original->definition);
  }

  void alter(Fate& fate, const Alteration& alteration) const {
    if (fate.definition) fate.definition = altered(*fate.definition, alteration, dialect_);
  }

  void rename(const TableName& from, const TableName& to) {
    if (from == to) return;
    Fate moved{true, std::exchange(touch(from), {.may_return = belongs_to_migration(to)}).definition};
    if (moved.definition) moved.definition->name = to;
    touch(to) = std::move(moved);
  }

  void drop_database(const std::string& database) {
    for (const Shard& shard : table_.shards) {
      if (shard.definition.name.database == database) touch(shard.definition.name) = {};
    }
    for (const auto& [name, definition] : table_.shadows) {
      if (name.database == database) touch(name) = {};
    }
  }

  const FollowedTable& table_;
  const Dialect& dialect_;
  std::map<TableName, Fate> fates_;
};

}  // namespace

std::map<TableName, Fate> fates_of(const std::vector<Effect>& statement, const FollowedTable& table,
                                   const std::function<bool(const TableName&)>& is_followed,
                                   const Dialect& dialect) {
  Fates fates(table, dialect);
  for (const Effect& effect : statement) {
    // Reading a definition may ask the server, so it is done only where it counts.
    if (effect.kind != Effect::Kind::Create || is_followed(effect.table)) fates.apply(effect);
  }
  std::map<TableName, Fate> result = std::move(fates).result();
  std::erase_if(result, [&](const auto& entry) { return !is_followed(entry.first); });
  return result;
}

}  // namespace widen::mysql
