#pragma once

#include "core/base/job.h"
#include "core/export/plan/options.h"

namespace wscope {

struct DTypeChoice {
    std::vector<std::optional<DType>> dtypes; // by tensor; none means keep
    std::vector<std::string> notes;
};

/// The location of the checkpoint whose dtypes the export takes; empty if there is none.
const std::string& dtypeReferenceOf(const ExportOptions& options);
/// A rule matches a key before or after renaming, and a quantized weight by its logical key too.
bool appliesTo(const CastRule& rule, const Tensor& tensor, const Tensor& origin);

/// `origins` holds each tensor under its key before renaming, which cast rules match too.
DTypeChoice chooseDTypes(const Checkpoint& checkpoint, std::span<const Tensor> origins, const ExportOptions& options,
                         const Job& job);

} // namespace wscope
