#include "core/formats/numpy/writer.h"

#include "core/base/checked.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/numpy/array.h"
#include "core/formats/numpy/numpy.h"
#include "core/formats/writing/zip_layout.h"
#include "core/io/endian.h"
#include "core/tensor/derived_sources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>

namespace wscope::numpy {
namespace {

/// The tensor in a dtype that NumPy has, with every value exact.
SourcePtr representable(const Tensor& tensor)
{
    if (descrOf(tensor.dtype())) {
        return tensor.stored;
    }
    if (tensor.dtype() == DType::Complex32) {
        return reinterpretSource(castSource(tensor.values, DType::Float32), DType::Complex64, tensor.shape());
    }
    return castSource(isPlain(tensor.dtype()) ? tensor.stored : tensor.values, DType::Float32);
}

std::string headerOf(const TensorSource& source)
{
    std::string text =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", *descrOf(source.dtype()),
                    fmt::join(source.shape(), ", "), source.shape().size() == 1 ? "," : "");
    constexpr std::size_t frontBytes = 10;
    text.resize(roundUp(frontBytes + text.size() + 1, 64) - frontBytes - 1, ' ');
    std::string header(magic);
    appendLittle<std::uint16_t>(header, 1); // version 1.0
    appendLittle<std::uint16_t>(header, text.size() + 1);
    return header + text + '\n';
}

Layout layoutWithNotes(const Checkpoint& checkpoint)
{
    Layout layout{.files = {FileLayout()}};
    std::map<DType, std::size_t> widened;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (!descrOf(tensor.dtype())) {
            ++widened[tensor.dtype()];
        }
    }
    for (const auto& [dtype, count] : widened) {
        layout.notes.push_back(fmt::format("NumPy has no {}, so {} widened to {}, which is exact.", nameOf(dtype),
                                           countOf(count, "tensor is", "tensors are"),
                                           dtype == DType::Complex32 ? "complex64" : "float32"));
    }
    leaveOutValues(checkpoint, "a NumPy file", [](const PlainValue&) { return false; }, layout);
    return layout;
}

} // namespace

Layout layOutNpy(const Checkpoint& checkpoint, const LayoutOptions&)
{
    if (checkpoint.tensors.size() != 1) {
        throw Error(ErrorKind::Invalid, "",
                    fmt::format("a .npy file holds one tensor, not {}", formatInteger(checkpoint.tensors.size())),
                    "select one key, or choose .npz");
    }
    Layout layout = layoutWithNotes(checkpoint);
    const SourcePtr source = representable(checkpoint.tensors.front());
    appendLiteral(layout.files.front(), headerOf(*source));
    appendSlot(layout.files.front(), checkpoint.tensors.front().key, source);
    return layout;
}

Layout layOutNpz(const Checkpoint& checkpoint, const LayoutOptions&)
{
    Layout layout = layoutWithNotes(checkpoint);
    ZipLayout archive(layout.files.front());
    for (const Tensor& tensor : checkpoint.tensors) {
        if (validUtf8(tensor.key) != tensor.key || tensor.key.find('\0') != std::string::npos) {
            throw Error(ErrorKind::Unsupported, printable(tensor.key), "a .npz file cannot hold a tensor of that name",
                        "rename it");
        }
        const SourcePtr source = representable(tensor);
        archive.addTensor(tensor.key + ".npy", headerOf(*source), tensor.key, source);
    }
    archive.finish();
    return layout;
}

} // namespace wscope::numpy
