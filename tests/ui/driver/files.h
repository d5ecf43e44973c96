#pragma once

#include "core/checkpoint/checkpoint.h"

#include <QByteArray>

namespace wscope::ui::test {

struct Floats {
    std::string key;
    Shape shape;
    std::vector<float> values; // none leaves a hole of zeros, which takes no room on the disk
};

/// Writes float32 tensors as safetensors, with no help from the code under test.
void writeSafetensors(const std::string& path, const std::vector<Floats>& tensors);
QByteArray contentOf(const std::string& path);
std::vector<double> valuesOf(const Checkpoint& checkpoint, std::string_view key);
/// The folder of one step of the sample run, which is unpacked if need be.
std::string sampleStep(int step);

} // namespace wscope::ui::test
