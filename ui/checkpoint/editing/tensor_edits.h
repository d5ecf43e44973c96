#pragma once

#include "ui/checkpoint/editing/edit_target.h"

/// Each opens the dialog for one edit of whole tensors.
namespace wscope::ui {

void askToCast(const EditTarget& target);
void askToTranspose(const EditTarget& target);
void askToReshape(const EditTarget& target);
void askToSlice(const EditTarget& target);
void askToPad(const EditTarget& target);
void askToTie(const EditTarget& target);
void askToImport(const EditTarget& target);
void askToBlend(const EditTarget& target);
void askToMergeLora(const EditTarget& target);

} // namespace wscope::ui
