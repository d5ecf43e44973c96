#pragma once

#include "core/formats/format.h"

/// HDF5 files, and the three ways in which Keras uses them.
namespace wscope::hdf5 {

/// Lists the datasets and the scalar attributes.
void readGroups(const ByteSourcePtr& bytes, CheckpointBuilder& builder);

Format descriptor();
Format kerasDescriptor();

} // namespace wscope::hdf5
