#include "core/base/text.h"
#include "core/formats/offload/offload.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/side_files/side_files.h"

#include <filesystem>
#include <map>

namespace wscope::offload {
namespace {

constexpr std::string_view target = "an offload folder";

/// Finds a tensor's name in the safetensors file that holds it, whatever its key is by now.
class StoredNames {
public:
    std::optional<Value> entryFor(const Tensor& tensor)
    {
        const std::optional<Extent> extent = tensor.stored->extent();
        if (!extent || !extent->bytes->isLocalFile() || infoOf(tensor.dtype()).blockElements != 1) {
            return std::nullopt;
        }
        const File& file = fileOf(extent->bytes);
        for (auto [place, end] = file.byOffset.equal_range(extent->offset); place != end; ++place) {
            if (place->second.dtype() == tensor.dtype() && place->second.shape() == tensor.shape()) {
                return Value::dict({{"safetensors_file", file.absolutePath},
                                    {"weight_name", place->second.key},
                                    {"dtype", nameOf(tensor.dtype())}});
            }
        }
        return std::nullopt;
    }

private:
    struct File {
        std::string absolutePath;
        std::multimap<std::uint64_t, Tensor> byOffset;
    };

    const File& fileOf(const ByteSourcePtr& bytes)
    {
        const auto [place, isNew] = m_files.try_emplace(bytes.get());
        File& file = place->second;
        if (isNew && safetensors::recognises(headOf(*bytes))) {
            // Only the folder is resolved: in a hub cache the file is a link to a blob with no name.
            const std::filesystem::path path = std::filesystem::absolute(bytes->name());
            file.absolutePath = (std::filesystem::weakly_canonical(path.parent_path()) / path.filename()).string();
            CheckpointBuilder builder({}, true, {});
            safetensors::read(bytes, builder);
            for (Tensor& tensor : builder.checkpoint.tensors) {
                // The library refuses a damaged file whole, so its sound tensors have to be copied.
                if (const std::optional<Extent> extent = tensor.stored->extent();
                    extent && builder.checkpoint.damage.empty()) {
                    file.byOffset.emplace(extent->offset, std::move(tensor));
                }
            }
        }
        return file;
    }

    std::map<const ByteSource*, File> m_files;
};

Value addRawFile(const Tensor& tensor, std::unordered_set<std::string>& takenNames, Layout& layout)
{
    const DType dtype = tensor.dtype();
    const bool isFloat8 = isFloat(dtype) && itemSize(dtype) == 1;
    const bool isNumpyType = (isPlain(dtype) && !isFloat8) || dtype == DType::Complex64 || dtype == DType::Complex128;
    if (!isNumpyType) {
        throw cannotHoldDType(target, tensor);
    }
    constexpr std::size_t longestKey = 250;
    if (tensor.key.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos || tensor.key.size() > longestKey ||
        !takenNames.insert(toLower(tensor.key)).second) {
        throw Error(ErrorKind::Unsupported, printable(tensor.key),
                    "an offload folder names each file after its key, and this key is no safe and distinct file name",
                    "rename it");
    }
    FileLayout& file = layout.files.emplace_back(FileLayout{.name = tensor.key + ".dat"});
    appendSlot(file, tensor.key, tensor.stored);
    file.size = std::max<std::uint64_t>(file.size, 1); // NumPy cannot map an empty file.
    return Value::dict(
        {{"dtype", nameOf(dtype)}, {"shape", Value::list({tensor.shape().begin(), tensor.shape().end()})}});
}

} // namespace

Layout layOutFolder(const Checkpoint& checkpoint, const LayoutOptions&)
{
    Layout layout;
    StoredNames stored;
    std::unordered_set<std::string> takenNames;
    Value::Fields index;
    for (const Tensor& tensor : checkpoint.tensors) {
        const std::optional<Value> pointer = stored.entryFor(tensor);
        index.emplace_back(tensor.key, pointer ? *pointer : addRawFile(tensor, takenNames, layout));
    }
    if (layout.files.size() < index.size()) {
        layout.notes.emplace_back(
            "The index points at the source's safetensors files, which must stay where they are.");
    }
    layout.files.push_back(literalFile(std::string(indexName), jsonFileText(Value::dict(std::move(index)))));
    leaveOutValues(checkpoint, target, [](const PlainValue&) { return false; }, layout);
    return layout;
}

} // namespace wscope::offload
