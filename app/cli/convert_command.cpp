#include "app/cli/commands.h"

namespace wscope::cli {

Exit runConvert(const Arguments&, Terminal&)
{
    throw Error(ErrorKind::Unsupported, "", "convert is not built yet");
}

} // namespace wscope::cli
