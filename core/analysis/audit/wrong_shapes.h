#pragma once

#include "core/analysis/audit/checks.h"

/// What the two halves of the wrong-shape check share.
namespace wscope::checks {

constexpr std::string_view loaderStops =
    "A loader stops with a size mismatch or, if told to pass over those, loads random values in its place.";

bool isTransposed(Shape shape, const Shape& wanted);

/// `standard` says whose shape `wanted` is: "where 7 peers have".
Finding wrongShapeFinding(const Subject& subject, std::size_t tensor, const Shape& wanted, const std::string& standard);

void shapesAgainstConfig(Subject& subject);

} // namespace wscope::checks
