#include "core/formats/numpy/array.h"
#include "core/formats/opening/tree_path.h"
#include "core/formats/orbax/zarr.h"

#include <fmt/format.h>

namespace wscope::orbax {
namespace {

class Checker {
public:
    Checker(const std::string& where, const std::string& name) : m_where(where), m_name(name) {}

    void require(bool isSound) const
    {
        if (!isSound) {
            throw malformed(m_where, fmt::format("the zarr metadata of {} is not valid", inQuotes(m_name)));
        }
    }

    [[noreturn]] void refuse(std::string_view codec) const
    {
        // Kind Unsupported would only list the array without values, but nothing of such a checkpoint can be read.
        throw Error(ErrorKind::Invalid, m_where,
                    fmt::format("{} is encoded with {}, which is not supported", inQuotes(m_name), inQuotes(codec)),
                    "restore it with Orbax, and save it with the default compression");
    }

    Shape shapeOf(const Value& sizes) const
    {
        require(sizes.isSequence());
        Shape shape;
        for (const Value& size : sizes.items()) {
            require(size.unsignedInteger().has_value());
            shape.push_back(size.unsignedInteger().value_or(0));
        }
        return shape;
    }

    Compressor compressorNamed(const std::string& id) const
    {
        if (id != "zstd" && id != "blosc") {
            refuse(id);
        }
        return id == "zstd" ? Compressor::Zstandard : Compressor::Blosc;
    }

    void checkGrid(const ZarrArray& array) const
    {
        for (const Shape& shape : {array.shape, array.storedChunk}) {
            declaredBytes(m_where, m_name, array.dtype == DType::Unknown ? DType::UInt8 : array.dtype, shape);
        }
        require(array.storedChunk.size() == array.shape.size() && array.innerChunk.size() == array.shape.size());
        require(array.separator == "." || array.separator == "/");
        for (std::size_t i = 0; i < array.shape.size() && elementCount(array.shape) > 0; ++i) {
            require(array.innerChunk[i] > 0 && array.storedChunk[i] > 0 &&
                    array.storedChunk[i] % array.innerChunk[i] == 0);
        }
    }

private:
    const std::string& m_where;
    const std::string& m_name;
};

std::string textOr(const Value& value, const char* otherwise)
{
    return value.isText() ? value.text() : otherwise;
}

void takeIndexLayout(const Value& sharding, const Checker& checker, ZarrArray& array)
{
    array.isSharded = true;
    array.innerChunk = checker.shapeOf(sharding["chunk_shape"]);
    array.hasIndexFirst = sharding["index_location"].text() == "start";
    for (const Value& codec : sharding["index_codecs"].items()) {
        const std::string& name = codec["name"].text();
        if (name == "crc32c") {
            array.hasIndexChecksum = true;
        } else if (name != "bytes" || codec["configuration"]["endian"].text() == "big") {
            checker.refuse(name);
        }
    }
}

} // namespace

ZarrArray parseZarr2(const Value& metadata, const std::string& where, const std::string& name)
{
    const Checker checker(where, name);
    ZarrArray array{.shape = checker.shapeOf(metadata["shape"]),
                    .storedChunk = checker.shapeOf(metadata["chunks"]),
                    .typeName = metadata["dtype"].display(),
                    .isColumnMajor = metadata["order"].text() == "F",
                    .fill = metadata["fill_value"],
                    .separator = textOr(metadata["dimension_separator"], ".")};
    array.innerChunk = array.storedChunk;
    const std::optional<numpy::ElementType> type = numpy::parseDescr(array.typeName);
    array.dtype = type ? type->dtype : arrayDTypeNamed(array.typeName);
    array.isBigEndian = type && type->bigEndian;
    if (!metadata["filters"].items().empty()) {
        checker.refuse(metadata["filters"].items().front()["id"].text());
    }
    if (!metadata["compressor"].isNone()) {
        array.compressor = checker.compressorNamed(metadata["compressor"]["id"].text());
    }
    checker.checkGrid(array);
    return array;
}

ZarrArray parseZarr3(const Value& metadata, const std::string& where, const std::string& name)
{
    const Checker checker(where, name);
    const Value& keys = metadata["chunk_key_encoding"];
    const bool hasOldKeys = keys["name"].text() == "v2";
    ZarrArray array{.shape = checker.shapeOf(metadata["shape"]),
                    .storedChunk = checker.shapeOf(metadata["chunk_grid"]["configuration"]["chunk_shape"]),
                    .typeName = metadata["data_type"].display(),
                    .fill = metadata["fill_value"],
                    .keyPrefix = hasOldKeys ? "" : "c",
                    .separator = textOr(keys["configuration"]["separator"], hasOldKeys ? "." : "/")};
    array.innerChunk = array.storedChunk;
    array.dtype = arrayDTypeNamed(array.typeName);
    std::span<const Value> codecs = metadata["codecs"].items();
    if (codecs.size() == 1 && codecs.front()["name"].text() == "sharding_indexed") {
        takeIndexLayout(codecs.front()["configuration"], checker, array);
        codecs = codecs.front()["configuration"]["codecs"].items();
    }
    for (std::size_t i = 0; i < codecs.size(); ++i) {
        const std::string& codec = codecs[i]["name"].text();
        if (i == 0 && codec == "bytes") {
            array.isBigEndian = codecs[i]["configuration"]["endian"].text() == "big";
        } else if (i == 1) {
            array.compressor = checker.compressorNamed(codec);
        } else {
            checker.refuse(codec);
        }
    }
    checker.checkGrid(array);
    return array;
}

} // namespace wscope::orbax
