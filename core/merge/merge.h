#pragma once

#include "core/base/job.h"
#include "core/checkpoint/selection.h"

#include <functional>

namespace wscope {

enum class MergeMethod { Mean, Slerp, Task, Ties };

struct MergeOptions {
    std::vector<std::string> models; // locations
    MergeMethod method = MergeMethod::Mean;
    std::vector<double> weights; // one for each model; none means 1 for all
    std::string base;            // for Task and Ties
    double density = 1;          // the share of each change that Ties keeps
    bool normalizes = true;      // whether Ties divides by the weights of the models that agree
};

/// "mean", "slerp", "task" or "ties".
std::string_view nameOf(MergeMethod method);
MergeMethod mergeMethodNamed(std::string_view name);
/// Reads "1, 1, 2".
std::vector<double> parseWeights(std::string_view text);

/// Throws ErrorKind::Invalid for options that contradict each other. It opens nothing.
void checkMergeOptions(const MergeOptions& options);

/// The last model, with the merge in place of each floating-point weight that `selection` keeps. Nothing is computed
/// until a tensor is read. `open` gives the checkpoint at a location.
Checkpoint mergeCheckpoints(const MergeOptions& options, const Selection& selection,
                            const std::function<Checkpoint(const std::string&)>& open, const Job& job = {});

/// Turns the words of a `convert` command into those of the `merge` that writes the same way.
std::vector<std::string> mergeArguments(const MergeOptions& options, std::span<const std::string> convertWords);

} // namespace wscope
