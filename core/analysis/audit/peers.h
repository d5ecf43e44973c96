#pragma once

#include "core/analysis/audit/checks.h"

/// What the checks of values among peers share.
namespace wscope::checks {

/// At least two axes that are longer than 1.
bool isMatrix(const Shape& shape);

/// The members of a role but one, for Finding::peers.
std::vector<std::string> peersOf(const Subject& subject, std::size_t tensor);

/// True if the norms have moved from their initial values, or there are none to tell by.
bool looksTrained(const Subject& subject);

/// Reports findings by tensor, joining those that cover a whole role and then those of one layer, which have one cause.
void reportJoined(Subject& subject, const std::map<std::size_t, Finding>& byTensor);

/// For a tensor whose values are lost, so that only another copy can mend it.
Finding lostValuesFinding(const Subject& subject, std::size_t tensor, std::string message, std::string why);

} // namespace wscope::checks
