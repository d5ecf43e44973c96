#pragma once

#include <string>
#include <string_view>

namespace wscope {

/// The key without the parts that DataParallel, torch.compile, FSDP and activation checkpointing add.
/// "module" is an ordinary name too, so it goes only at the front, after a root such as "model", or beside
/// another wrapper.
std::string withoutWrappers(std::string_view key);

/// A name that training scripts save a module's weights under: "model", "state_dict", "net".
bool isWeightsRoot(std::string_view part);

} // namespace wscope
