#include "core/formats/writing/writing.h"

#include <fmt/format.h>
#include <set>
#include <utility>

namespace wscope {

TensorList allTensorsOf(const Checkpoint& checkpoint)
{
    TensorList tensors;
    tensors.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        tensors.push_back(&tensor);
    }
    return tensors;
}

FileLayout literalFile(std::string name, std::string content)
{
    FileLayout file{.name = std::move(name)};
    appendLiteral(file, std::move(content));
    return file;
}

void appendLiteral(FileLayout& file, std::string bytes)
{
    const std::uint64_t offset = std::exchange(file.size, file.size + bytes.size());
    if (!file.literals.empty() && file.literals.back().offset + file.literals.back().bytes.size() == offset) {
        file.literals.back().bytes += bytes;
    } else {
        file.literals.push_back({offset, std::move(bytes)});
    }
}

TensorSlot& appendSlot(FileLayout& file, std::string key, SourcePtr source)
{
    const std::uint64_t offset = std::exchange(file.size, file.size + source->bytes());
    return file.slots.emplace_back(TensorSlot{.offset = offset, .key = std::move(key), .source = std::move(source)});
}

void leaveOutValues(const Checkpoint& checkpoint, std::string_view target,
                    const std::function<bool(const PlainValue&)>& isKept, Layout& layout)
{
    std::set<std::string> sideFiles;
    for (const PlainValue& value : checkpoint.values) {
        // That key only names the framework, which the target's format now does.
        if (isKept(value) || value.key == "__metadata__.format") {
            continue;
        }
        if (value.origin == ValueOrigin::SideFile) {
            if (std::string stem = value.key.substr(0, value.key.find('.')); sideFiles.insert(stem).second) {
                layout.leftOut.push_back({std::move(stem), fmt::format("{} has no place for side files", target)});
            }
            continue;
        }
        const std::string_view what = value.origin == ValueOrigin::State ? "plain values" : "another format's metadata";
        layout.leftOut.push_back({value.key, value.value.kind() == Value::Kind::Foreign
                                                 ? "objects, and arrays that hold no numbers, are only described"
                                                 : fmt::format("{} cannot hold {}", target, what)});
    }
}

Error cannotHoldDType(std::string_view target, const Tensor& tensor)
{
    return {ErrorKind::Unsupported, tensor.key, fmt::format("{} cannot hold {}", target, nameOf(tensor.dtype())),
            infoOf(tensor.dtype()).kind == DTypeKind::Complex ? "leave the tensor out, or choose a PyTorch file"
                                                              : "cast it to a wider float, or leave it out"};
}

std::vector<TensorList> splitIntoShards(const TensorList& tensors, const LayoutOptions& options, bool shareTies)
{
    std::vector<TensorList> shards(1);
    std::unordered_map<const TensorSource*, std::size_t> shardOfSource;
    std::uint64_t filled = 0;
    for (const Tensor* tensor : tensors) {
        if (const auto twin = shardOfSource.find(tensor->stored.get()); twin != shardOfSource.end()) {
            shards[twin->second].push_back(tensor);
            continue;
        }
        if (!shards.back().empty() && (options.filePerTensor || filled + tensor->bytes() > options.maxShardBytes)) {
            shards.emplace_back();
            filled = 0;
        }
        shards.back().push_back(tensor);
        filled += tensor->bytes();
        if (shareTies && !options.filePerTensor) {
            shardOfSource.emplace(tensor->stored.get(), shards.size() - 1);
        }
    }
    return shards;
}

} // namespace wscope
