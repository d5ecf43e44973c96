#pragma once

namespace wscope::ui {

class Workspace;

/// Asks for a URL or a pasted path, and opens it.
void askToOpenLocation(Workspace& workspace);
/// Asks for two checkpoints, starting from those that are open, and compares them.
void askToCompare(Workspace& workspace);

} // namespace wscope::ui
