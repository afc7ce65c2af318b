#pragma once

#include <functional>
#include <span>

#include "plan/builder.h"
#include "sql/ast.h"

namespace widen::plan {

/// Turns syntax into typed expressions over a relation.
class Binder {
 public:
  enum class Clock { Refused, Allowed };
  /// Gets each subexpression first, and returns null to have it bound as usual.
  using Hook = std::function<ExprPtr(const sql::Expression&)>;

  /// Binding the current time is noted in `relation`.
  Binder(const Builder& builder, Relation& relation, Clock clock = Clock::Refused, Hook hook = {})
      : builder_(builder), relation_(relation), clock_(clock), hook_(std::move(hook)) {}

  ExprPtr bind(const sql::Expression& expression) const;
  /// Requires a BOOLEAN.
  ExprPtr condition(const sql::Expression& expression) const;

  /// Null if there is no such column. Throws if there are several.
  const Attribute* find(std::span<const sql::Name> qualifier, const sql::Name& name) const;
  /// What `qualifier.*` stands for.
  std::vector<Attribute> star(const sql::Path& qualifier) const;

 private:
  ExprPtr column(const sql::Path& path) const;
  ExprPtr call(const sql::Expression& call) const;
  ExprPtr current_time(const sql::Expression& call) const;

  const Builder& builder_;
  Relation& relation_;
  Clock clock_;
  Hook hook_;
};

/// The index of the name that equals `wanted`, or else of the only one that does but for case.
std::optional<size_t> find_name(std::span<const std::string> names, const std::string& wanted);

std::string dotted(std::span<const sql::Name> path);

/// The operands of a chain of ANDs.
std::vector<const sql::Expression*> conjuncts(const sql::ExpressionPtr& condition);

bool is_call(const sql::Expression& expression, std::string_view name);
bool is_aggregate(const sql::Expression& expression);

/// Forgets the ranks that `conjunct` pins to 1, and says whether there was one.
bool settle_rank(const Builder& builder, Relation& relation, const sql::Expression& conjunct);

}  // namespace widen::plan
