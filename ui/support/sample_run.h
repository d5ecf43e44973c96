#pragma once

#include <string>

namespace wscope::ui {

/// Copies the built-in run to the user's data folder, where it is missing or differs, and returns its folder.
/// It writes files, so it belongs in a job.
std::string unpackSampleRun();
/// The location of the step into which faults were planted.
std::string sampleStepWithFaults();

} // namespace wscope::ui
