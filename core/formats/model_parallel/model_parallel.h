#pragma once

#include "core/formats/format.h"

/// Checkpoints with a torch.save file for each tensor-, pipeline- or expert-parallel rank. A folder opens as the whole
/// model, and one file as its piece.
namespace wscope::model_parallel {

Format megatronDescriptor();
Format metaDescriptor();
Format neuronDescriptor();

} // namespace wscope::model_parallel
