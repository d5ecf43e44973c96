#pragma once

#include "core/formats/writing/layout.h"

/// A Hugging Face folder's chat template, which is listed as the value "chat_template". It lies in a file of its
/// own, or in the tokenizer's config, whose thousands of tokens are not worth listing.
namespace wscope {

/// Adds the value, if this side file holds a template and no earlier one did.
void listChatTemplate(const CheckpointFile& file, Checkpoint& checkpoint);

/// If the value was edited or removed, does the same to the copies of the side files that hold it.
void applyChatTemplate(const Checkpoint& checkpoint, std::vector<FileLayout>& sideFiles);

} // namespace wscope
