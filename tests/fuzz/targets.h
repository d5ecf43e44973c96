#pragma once

#include <string_view>

namespace wscope::fuzz {

/// Feeds one input to the parser that `target` names, and uses whatever comes of it. Only an Error may be thrown
/// inside, and none comes out. The working directory must be the repository's root.
///
/// A target is "recipe", the name of an index whose place in a corpus folder the input takes, or any other name
/// for a lone file.
void run(std::string_view target, std::string_view input);

} // namespace wscope::fuzz
