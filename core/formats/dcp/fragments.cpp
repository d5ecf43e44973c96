#include "core/base/checked.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/opening/rank_pieces.h"
#include "core/formats/side_files/side_files.h"
#include "core/tensor/boxes.h"

#include <fmt/format.h>
#include <utility>

namespace wscope::dcp {
namespace {

constexpr std::string_view shardingKey = "__metadata__.DCP_SHARDING_INFO";

/// The group is the rank, counted from 1.
const NamePattern& fragmentPattern()
{
    static const NamePattern pattern(R"(shard-(\d{1,9})-model-\d+-of-\d+\.safetensors)");
    return pattern;
}

std::unordered_map<std::string, Shape> savedOffsets(const Checkpoint& fragment, const std::string& where)
{
    std::unordered_map<std::string, Shape> offsets;
    const PlainValue* info = fragment.findValue(shardingKey);
    const Value entries = info != nullptr ? parseBoundedJson(info->value.text(), where) : Value();
    for (const auto& [key, entry] : entries.fields()) {
        Shape& corner = offsets[key];
        for (const Value& offset : entry["saved_offsets"].items()) {
            corner.push_back(offset.unsignedInteger().value_or(UINT64_MAX));
        }
    }
    return offsets;
}

/// The whole shape is stored nowhere, so it is taken to be the farthest corner.
Shape farthestCorner(const std::vector<Box>& boxes)
{
    Shape shape(boxes.front().source->shape().size());
    for (const Box& box : boxes) {
        const Shape& sizes = box.source->shape();
        for (std::size_t i = 0; i < std::min({shape.size(), sizes.size(), box.offsets.size()}); ++i) {
            shape[i] = std::max(shape[i], checkedAdd(box.offsets[i], sizes[i]).value_or(UINT64_MAX));
        }
    }
    return shape;
}

} // namespace

bool isFragmentName(std::string_view name)
{
    return fragmentPattern().matches(name);
}

bool recognisesFragments(const Folder& folder, const std::string& chosen)
{
    return chosen.empty() ? !folder.namesMatching(fragmentPattern()).empty() : isFragmentName(chosen);
}

void readFragments(const Folder& folder, const std::string&, CheckpointBuilder& builder)
{
    const std::vector<std::string> names = folder.namesMatching(fragmentPattern());
    std::vector<std::string> paths;
    std::ranges::transform(names, std::back_inserter(paths),
                           [&](const std::string& name) { return folder.path(name); });
    std::vector<FileContents> fragments = readFiles(paths, builder);

    std::vector<std::string> keys;
    std::unordered_map<std::string, std::vector<Box>> boxes;
    std::optional<Error> lost;
    int ranks = 0;
    for (std::size_t i = 0; i < fragments.size(); ++i) {
        Checkpoint& fragment = fragments[i].builder.checkpoint;
        const int rank = numberIn(fragmentPattern().groups(names[i])->front()) - 1;
        ranks = std::max(ranks, rank + 1);
        lost = lost ? lost : fragments[i].failure;
        auto offsets = savedOffsets(fragment, paths[i]);
        for (const Tensor& tensor : std::exchange(fragment.tensors, {})) {
            if (!boxes.contains(tensor.key)) {
                keys.push_back(tensor.key);
            }
            const Shape& corner = offsets.try_emplace(tensor.key, tensor.shape().size()).first->second;
            boxes[tensor.key].push_back({corner, tensor.stored, rank});
        }
        fragment.values.clear();
        builder.absorb(std::move(fragments[i].builder));
    }
    for (const std::string& key : keys) {
        const DType dtype = boxes[key].front().source->dtype();
        const Shape shape = farthestCorner(boxes[key]);
        declaredBytes(folder.location(), key, dtype, shape);
        // With a file lost, even the shape may be short.
        builder.addTensor(
            makeTensor(key, lost ? unreadableSource(dtype, shape, *lost)
                                 : boxesSource(dtype, shape, std::move(boxes[key]), folder.location(), key)));
    }
    readSideFilesNear(folder, builder);
    builder.describe("PyTorch distributed checkpoint (safetensors)", ranks);
}

void warnIfFragment(const std::string& file, CheckpointBuilder& builder)
{
    std::vector<std::string> keys;
    failureOf([&] {
        for (const auto& [key, corner] : savedOffsets(builder.checkpoint, file)) {
            if (corner != Shape(corner.size())) {
                keys.push_back(key);
            }
        }
    });
    if (!keys.empty()) {
        std::ranges::sort(keys);
        builder.addFinding(rankPieceFinding(file, "a distributed checkpoint", std::move(keys)));
    }
}

} // namespace wscope::dcp
