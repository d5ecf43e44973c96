#pragma once

#include "core/tensor/tensor_source.h"

/// Sources that take packed codes apart, giving one uint8 for each. A *bit stream* is read from the lowest bit of
/// its first byte, and its fields may cross bytes and words.
namespace wscope::quantization {

/// Each row of `packed`, whatever its dtype, is a bit stream that starts with `columns` fields.
SourcePtr fieldsAlongRows(const SourcePtr& packed, unsigned bits, std::uint64_t columns);

/// All the bytes of `packed` as one vector of `count` nibbles, with the high one first, as in bitsandbytes.
SourcePtr nibblesHighFirst(const SourcePtr& packed, std::uint64_t count);

/// Each column of a matrix of 32-bit words, or of a stack of them, is a bit stream that starts with `rows` fields.
/// With `awqOrder`, a word's nibbles belong to rows 0, 2, 4, 6, 1, 3, 5 and 7.
SourcePtr fieldsDownColumns(const SourcePtr& words, unsigned bits, std::uint64_t rows, bool awqOrder = false);

/// With its last two axes exchanged, and cheap to read in short runs.
SourcePtr transposed(const SourcePtr& source);

/// How many 32-bit words hold that many fields.
std::uint64_t wordsFor(std::uint64_t fields, unsigned bits);

/// The 16 values of an E2M1 nibble.
SourcePtr e2m1Levels();

SourcePtr constantFloats(std::span<const float> values);

} // namespace wscope::quantization
