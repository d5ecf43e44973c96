#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope::pytorch {

struct SparseParts {
    std::string layout;   // "torch.sparse_coo", or _csr, _csc, _bsr or _bsc
    SourcePtr compressed; // where each row's or column's entries start; null for COO
    SourcePtr indices;
    SourcePtr values;
    Shape shape;
};

/// The dense form of a sparse tensor, in which repeated entries add up. Throws if the parts do not fit together.
SourcePtr sparseSource(SparseParts parts, const std::string& where);

} // namespace wscope::pytorch
