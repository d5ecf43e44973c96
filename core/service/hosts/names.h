#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/edit/recipe.h"
#include "core/io/ssh/address.h"

/// This side opens a host's checkpoint from its headers, and so knows all but the numbers. It asks the host for those
/// by a name that says how to make the same thing there. The host keeps no session, so a new link needs no setting up.
namespace wscope::hosts {

struct CheckpointName {
    std::string path;
    std::string recipe; // as JSON, with the host's own paths; empty without edits
    std::string digest; // of what this side sees, which the host must see too
};

/// A checkpoint, or a comparison of two.
struct Subject {
    CheckpointName left;
    std::optional<CheckpointName> right;
    std::vector<std::string> renames;
    std::string leftRoot;
    std::string rightRoot;
    Tolerance tolerance;
};

struct TensorName {
    Subject subject;
    bool isRight = false;
    std::uint32_t position = 0;
};

struct ValuesName {
    enum class Kind : std::uint8_t {
        Values,
        Scales,
        AdamUpdate,
        Difference,
        RealignedLeft,
        RealignedRight,
        RealignedDifference
    };

    Kind kind = Kind::Values;
    TensorName tensor;
    std::optional<TensorName> other; // the right one of a pair
};

template <typename Name>
struct Hosted {
    ssh::Host host;
    Name name;
};

/// Of the data files' stamps, and of the keys, dtypes and shapes.
std::string digestOf(const Checkpoint& checkpoint);
/// The recipe with the host's paths for its locations. Nothing if it needs a file from elsewhere.
std::optional<Recipe> recipeOn(const ssh::Host& host, const Recipe& recipe);

/// These note what a host can make too, for as long as the thing lives. They pass over what no host can.
void remember(const CheckpointPtr& checkpoint, const Recipe& recipe);
/// Gives the comparison sides of its own, by which any copy of it is known.
void remember(Comparison& comparison, const Hosted<Subject>& name);
void remember(const SourcePtr& source, Hosted<ValuesName> name);
void rememberDifference(const SourcePtr& difference, const SourcePtr& left, const SourcePtr& right);
void rememberScales(const SourcePtr& scales, const Tensor& weight);

/// Each gives nothing for what must be worked out on this machine.
std::optional<Hosted<Subject>> nameOf(const Checkpoint& checkpoint);
std::optional<Hosted<Subject>> nameOf(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options,
                                      const Tolerance& tolerance);
std::optional<Hosted<Subject>> nameOf(const Comparison& comparison);
std::optional<Hosted<ValuesName>> nameOf(const SourcePtr& values);
/// For two tensors' values on one host.
std::optional<Hosted<ValuesName>> nameOfPair(const SourcePtr& left, const SourcePtr& right, ValuesName::Kind kind);

} // namespace wscope::hosts
