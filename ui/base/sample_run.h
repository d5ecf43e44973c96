#pragma once

#include <string>
#include <string_view>

namespace wscope::ui {

/// Copies the built-in run to the user's data folder, where it is missing or differs, and returns its folder.
/// It writes files, so it belongs in a job.
std::string unpackSampleRun();
/// The location of the step into which faults were planted.
std::string sampleStepWithFaults();
bool isInSampleRun(std::string_view location);

} // namespace wscope::ui
