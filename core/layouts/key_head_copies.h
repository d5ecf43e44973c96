#pragma once

#include "core/base/job.h"
#include "core/layouts/family.h"

#include <map>

namespace wscope::layouts {

/// A tensor on its way to its place, and the position of the one that it came from.
struct Placed {
    SourcePtr source;
    std::size_t origin = 0;
};

using PlacedTensors = std::map<Place, Placed>;

/// With more tensor-parallel ranks than key/value heads, NeuronX Distributed gives each rank a copy of one head. This
/// finds how the copies lie by comparing them, keeps one, and puts Q and O in the matching order. It returns a sentence
/// on what it found, or nothing if there are no copies. Throws if they lie in neither known way.
std::string dropKeyHeadCopies(PlacedTensors& placed, const Model& model, std::uint64_t ranks, const std::string& where,
                              const Job& job);

} // namespace wscope::layouts
