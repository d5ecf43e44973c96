#pragma once

#include "core/base/job.h"
#include "core/export/plan/options.h"

namespace wscope {

struct DTypeChoice {
    std::vector<std::optional<DType>> dtypes; // by tensor; none means keep
    std::vector<std::string> notes;
};

/// A rule matches a key before or after renaming, and a quantized weight by its logical key too.
bool appliesTo(const CastRule& rule, const Tensor& tensor, const Tensor& origin);

/// `origins` holds each tensor under its key before renaming, which cast rules match too.
DTypeChoice chooseDTypes(const Checkpoint& checkpoint, std::span<const Tensor> origins, const ExportOptions& options,
                         const Job& job);

} // namespace wscope
