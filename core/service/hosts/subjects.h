#pragma once

#include "core/service/comparing.h"
#include "core/service/hosts/names.h"
#include "core/service/snapshot.h"

/// The host's side of names.h: it makes what a name stands for, and keeps the last few.
namespace wscope::hosts {

struct OpenCheckpoint {
    SnapshotPtr snapshot;
    std::shared_ptr<StatsCache> stats; // shared by all the edits of one opening
};

/// Throws ErrorKind::Changed if the files are not those that the other side has seen.
OpenCheckpoint checkpointNamed(const CheckpointName& name, const Job& job);
/// Opens it afresh, for the calls that will follow.
void openAhead(const std::string& path, const Job& job);

AlignOptions alignOptionsOf(const Subject& subject);
/// Aligned, with nothing measured.
std::shared_ptr<const Comparison> comparisonNamed(const Subject& subject, const Job& job);
/// Measures what is left. `onResult` is given every pair that was read, now or before.
Comparison measuredComparison(const Subject& subject, const Job& job,
                              const std::function<void(std::size_t, const PairResult&)>& onResult = {});

/// The checkpoint that a tensor's position counts in.
CheckpointPtr holderOf(const TensorName& name, const Job& job);
Tensor tensorNamed(const TensorName& name, const Job& job);
Values valuesNamed(const ValuesName& name, const Job& job);

} // namespace wscope::hosts
