#pragma once

#include "core/base/value.h"
#include "core/containers/pickle.h"
#include "core/tensor/tensor_source.h"

/// NumPy's arrays, wherever they are kept.
namespace wscope::numpy {

struct ElementType {
    DType dtype;
    bool bigEndian;
};

/// From a `descr` such as "<f4". Nothing for text, dates, records and objects.
std::optional<ElementType> parseDescr(std::string_view descr);
/// Nothing for a dtype that NumPy lacks.
std::optional<std::string> descrOf(DType dtype);

/// An array whose elements fill `bytes` from `offset`, in the order that `strides` give.
SourcePtr arraySource(ElementType type, Shape shape, const Shape& strides, ByteSourcePtr bytes, std::uint64_t offset);

/// Null unless the node is a pickled array of numbers.
SourcePtr pickledArray(pickle::Node node, const std::string& where);
/// Nothing unless the node is a pickled number, such as a numpy.float64.
std::optional<Value> pickledScalar(pickle::Node node);

} // namespace wscope::numpy
