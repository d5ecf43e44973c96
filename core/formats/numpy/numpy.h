#pragma once

#include "core/containers/zip.h"
#include "core/formats/format.h"

namespace wscope::numpy {

constexpr std::string_view magic = "\x93NUMPY";

bool recognises(std::string_view head);
void readNpy(const ByteSourcePtr& file, CheckpointBuilder& builder);

bool isNpz(const ZipArchive& archive);
void readNpz(const ZipArchive& archive, CheckpointBuilder& builder);

Format npyDescriptor();
Format npzDescriptor();

} // namespace wscope::numpy
