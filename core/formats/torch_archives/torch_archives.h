#pragma once

#include "core/formats/format.h"

/// The zip archives in which PyTorch keeps weights together with a program.
namespace wscope::torch_archives {

/// What torch.export.save writes.
Format exportDescriptor();
/// What torch.package.PackageExporter writes.
Format packageDescriptor();

} // namespace wscope::torch_archives
