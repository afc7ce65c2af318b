#pragma once

#include <memory>

#include "operators/operator.h"

// One for each kind of node that the graph needs to know nothing more about. plan/plan.h says what they do.
namespace widen {

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Compute& compute);
std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Join& join);
std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Aggregate& aggregate);
std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Windows& windows);
std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::TopRow& top_row);
std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::History& history);
std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Union& branches);

}  // namespace widen
