#include "core/base/limits.h"
#include "core/formats/hdf5/library.h"
#include "core/formats/opening/tree_path.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::hdf5 {
namespace {

using Sizes = std::vector<hsize_t>;

constexpr std::uint64_t largestChunk = 256 << 20;

struct ElementType {
    DType dtype = DType::Unknown;
    bool isBigEndian = false;
};

DType floatTypeOf(hid_t type)
{
    struct Layout {
        std::size_t exponentBits;
        std::size_t mantissaBits;
        DType dtype;
    };
    constexpr std::array layouts{Layout{11, 52, DType::Float64}, Layout{8, 23, DType::Float32},
                                 Layout{5, 10, DType::Float16}, Layout{8, 7, DType::BFloat16}};
    std::size_t sign = 0;
    std::size_t exponent = 0;
    std::size_t exponentBits = 0;
    std::size_t mantissa = 0;
    std::size_t mantissaBits = 0;
    H5Tget_fields(type, &sign, &exponent, &exponentBits, &mantissa, &mantissaBits);
    for (const Layout& layout : layouts) {
        if (layout.exponentBits == exponentBits && layout.mantissaBits == mantissaBits && mantissa == 0 &&
            exponent == mantissaBits && H5Tget_ebias(type) == (1U << (exponentBits - 1)) - 1) {
            return layout.dtype;
        }
    }
    return DType::Unknown;
}

/// h5py writes a bool as an enum, and a complex number as a compound.
ElementType elementTypeOf(File& file, hid_t type)
{
    const std::size_t size = H5Tget_size(type);
    const H5T_class_t kind = H5Tget_class(type);
    ElementType element;
    if (kind == H5T_ENUM) {
        element = elementTypeOf(file, file.owned(H5Tget_super(type)).id());
        if (size == 1 && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "FALSE") == 0 &&
            H5Tget_member_index(type, "TRUE") == 1) {
            element.dtype = DType::Bool;
        }
    } else if (kind == H5T_COMPOUND && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "r") == 0 &&
               H5Tget_member_index(type, "i") == 1 && H5Tget_member_offset(type, 1) == size / 2) {
        const Handle real = file.owned(H5Tget_member_type(type, 0));
        if (H5Tget_class(real.id()) == H5T_FLOAT &&
            H5Tequal(real.id(), file.owned(H5Tget_member_type(type, 1)).id()) > 0) {
            element = elementTypeOf(file, real.id());
            const bool isUsual = element.dtype == DType::Float32 || element.dtype == DType::Float64;
            element.dtype =
                isUsual ? arrayDTypeNamed(fmt::format("complex{}", 16 * itemSize(element.dtype))) : DType::Unknown;
        }
    } else if ((kind == H5T_INTEGER || kind == H5T_FLOAT) && H5Tget_precision(type) == 8 * size) {
        const char* integer = kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int";
        element.dtype = kind == H5T_FLOAT ? floatTypeOf(type) : arrayDTypeNamed(fmt::format("{}{}", integer, 8 * size));
        element.isBigEndian = H5Tget_order(type) == H5T_ORDER_BE;
    }
    return element.dtype != DType::Unknown && itemSize(element.dtype) == size ? element : ElementType();
}

/// Keras writes a dtype that HDF5 lacks as opaque bytes, and names it in an attribute.
ElementType elementTypeOfDataset(File& file, hid_t dataset)
{
    const Handle type = file.owned(H5Dget_type(dataset));
    if (H5Tget_class(type.id()) != H5T_OPAQUE || H5Aexists(dataset, "dtype") <= 0) {
        return elementTypeOf(file, type.id());
    }
    const Value name = scalarIn(file, file.owned(H5Aopen(dataset, "dtype", H5P_DEFAULT)).id()).value_or(Value());
    const DType dtype = arrayDTypeNamed(name.text());
    return {itemSize(dtype) == H5Tget_size(type.id()) ? dtype : DType::Unknown};
}

/// A dataset that only the library can read: chunked, compact, or never written.
class LibrarySource final : public TensorSource {
public:
    LibrarySource(DType elementType, Shape wholeShape, FilePtr file, std::string path, const Shape& chunk)
        : TensorSource(elementType, std::move(wholeShape)), m_file(std::move(file)), m_path(std::move(path))
    {
        // A read of whole bands of chunks unpacks each chunk once.
        const std::uint64_t band = chunk.empty() ? 0 : std::min(chunk[0], shape()[0]) * (elements() / shape()[0]);
        m_perRead = std::min<std::uint64_t>(band, (16 << 20) / itemSize(dtype()));
        const std::uint64_t chunkBytes = byteCount(dtype(), elementCount(chunk));
        m_cacheBytes = std::max(chunkBytes, std::min<std::uint64_t>(2 * byteCount(dtype(), band), 64 << 20));
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const auto lock = lockLibrary();
        const hid_t dataset = m_file->dataset(m_path, m_cacheBytes);
        const Handle type = m_file->owned(H5Dget_type(dataset));
        const Handle space = m_file->owned(H5Dget_space(dataset));
        // The library leaves the buffer alone where nothing was written and the file asks for no fill.
        std::ranges::fill(out, std::byte{});
        for (std::uint64_t at = range.first; at < range.end();) {
            const Shape corner = indexOf(at, shape());
            const Shape box = largestBox(corner, range.end() - at);
            const Sizes start(corner.begin(), corner.end());
            const Sizes sizes(box.begin(), box.end());
            if (!box.empty()) {
                m_file->checked(
                    H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
            }
            const Handle memory =
                m_file->owned(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
            m_file->checked(H5Dread(dataset, type.id(), memory.id(), space.id(), H5P_DEFAULT,
                                    out.data() + byteCount(dtype(), at - range.first)));
            at += elementCount(box);
        }
    }

    ReadHint readHint() const override { return {.chunkElements = m_perRead, .sequential = true}; }

private:
    /// The largest box at a corner whose elements, at most `most`, are consecutive in the whole.
    Shape largestBox(const Shape& corner, std::uint64_t most) const
    {
        Shape box(corner.size(), 1);
        for (std::size_t axis = box.size(); axis-- > 0;) {
            box[axis] = std::min(shape()[axis] - corner[axis], most);
            if (box[axis] != shape()[axis]) {
                break;
            }
            most /= box[axis];
        }
        return box;
    }

    FilePtr m_file;
    std::string m_path;
    std::uint64_t m_perRead = 0;
    std::uint64_t m_cacheBytes = 0;
};

Shape shapeOf(File& file, hid_t dataset)
{
    const Handle space = file.owned(H5Dget_space(dataset));
    Sizes sizes(file.checked(H5Sget_simple_extent_ndims(space.id())));
    file.checked(H5Sget_simple_extent_dims(space.id(), sizes.data(), nullptr));
    return {sizes.begin(), sizes.end()};
}

std::optional<std::string> missingFilter(hid_t creation)
{
    for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
        std::array<char, 64> name{};
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
        if (H5Zfilter_avail(filter) <= 0) {
            return name.front() != '\0' ? name.data() : std::to_string(filter);
        }
    }
    return std::nullopt;
}

SourcePtr storedSource(const FilePtr& file, hid_t dataset, const std::string& path, const std::string& key, DType dtype,
                       const Shape& shape)
{
    const std::string& where = file->bytes()->name();
    const std::uint64_t size = declaredBytes(where, key, dtype, shape);
    const Handle creation = file->owned(H5Dget_create_plist(dataset));
    const H5D_layout_t layout = H5Pget_layout(creation.id());
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation.id()) != 0) {
        return unreadableSource(
            dtype, shape,
            {ErrorKind::Invalid, where,
             fmt::format("{} has external or virtual storage, which may lead to any file", inQuotes(key)),
             "copy its data into the file with h5repack"});
    }
    if (const std::optional<std::string> filter = missingFilter(creation.id())) {
        return unreadableSource(
            dtype, shape,
            {ErrorKind::Unsupported, where,
             fmt::format("{} is encoded with the filter {}, which is not supported", inQuotes(key), inQuotes(*filter)),
             "save it with gzip or with no compression"});
    }
    if (size == 0) {
        return denseSource(dtype, shape, file->bytes());
    }
    // For a dataset that was never written, some releases add the user block's size to the undefined offset.
    if (layout == H5D_CONTIGUOUS && H5Dget_storage_size(dataset) > 0) {
        return denseSource(dtype, shape, sliceOf(file->bytes(), H5Dget_offset(dataset), size));
    }
    Sizes sizes(layout == H5D_CHUNKED ? shape.size() : 0);
    if (!sizes.empty()) {
        file->checked(H5Pget_chunk(creation.id(), static_cast<int>(sizes.size()), sizes.data()));
    }
    const Shape chunk(sizes.begin(), sizes.end());
    if (declaredBytes(where, key, dtype, chunk) > largestChunk) {
        throw pastLimit(where, "bytes in an HDF5 chunk", largestChunk);
    }
    if (layout == H5D_COMPACT && H5Dget_storage_size(dataset) < size) {
        throw malformed(where, fmt::format("{} has fewer bytes than its shape takes", inQuotes(key)));
    }
    return std::make_shared<LibrarySource>(dtype, shape, file, path, chunk);
}

} // namespace

SourcePtr datasetSource(const FilePtr& file, hid_t dataset, const std::string& path, const std::string& key)
{
    const Shape shape = shapeOf(*file, dataset);
    const ElementType type = elementTypeOfDataset(*file, dataset);
    if (type.dtype == DType::Unknown) {
        const bool isText = H5Tget_class(file->owned(H5Dget_type(dataset)).id()) == H5T_STRING;
        return sourceOfUnknownType(file->bytes()->name(), key, isText ? "string" : "opaque or compound", shape);
    }
    const SourcePtr source = storedSource(file, dataset, path, key, type.dtype, shape);
    return type.isBigEndian ? byteSwappedSource(source) : source;
}

std::optional<Value> scalarIn(File& file, hid_t object)
{
    const bool isAttribute = H5Iget_type(object) == H5I_ATTR;
    const Handle space = file.owned(isAttribute ? H5Aget_space(object) : H5Dget_space(object));
    if (H5Sget_simple_extent_type(space.id()) != H5S_SCALAR) {
        return std::nullopt;
    }
    const Handle type = file.owned(isAttribute ? H5Aget_type(object) : H5Dget_type(object));
    const auto read = [&](void* out) {
        file.checked(isAttribute ? H5Aread(object, type.id(), out)
                                 : H5Dread(object, type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, out));
    };
    if (H5Tis_variable_str(type.id()) > 0) {
        char* text = nullptr;
        read(static_cast<void*>(&text));
        const std::unique_ptr<char, decltype(&H5free_memory)> held(text, H5free_memory);
        return textOrBytes(text != nullptr ? text : "");
    }
    const bool isText = H5Tget_class(type.id()) == H5T_STRING;
    const ElementType element = elementTypeOf(file, type.id());
    if ((!isText && element.dtype == DType::Unknown) || H5Tget_size(type.id()) > limits::headerBytes) {
        return std::nullopt;
    }
    std::string bytes(H5Tget_size(type.id()), '\0');
    read(bytes.data());
    if (isText) {
        return textOrBytes(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
    }
    const SourcePtr source = denseSource(element.dtype, {}, bytesInMemory(file.bytes()->name(), std::move(bytes)));
    return scalarOf(element.isBigEndian ? byteSwappedSource(source) : source);
}

} // namespace wscope::hdf5
