#pragma once

#include "core/containers/zip.h"
#include "core/formats/opening/reading.h"

namespace wscope::numpy {

constexpr std::string_view magic = "\x93NUMPY";

bool recognises(std::string_view head);
void readNpy(const ByteSourcePtr& file, Reading& reading);

bool isNpz(const ZipArchive& archive);
void readNpz(const ZipArchive& archive, Reading& reading);

} // namespace wscope::numpy
