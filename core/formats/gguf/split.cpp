#include "core/base/numbers.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/opening/file_formats.h"

#include <fmt/format.h>

namespace wscope::gguf {
namespace {

/// The groups are the stem and the count.
const NamePattern& splitPattern()
{
    static const NamePattern pattern(R"((.+)-\d{5}-of-(\d{5})\.gguf)");
    return pattern;
}

std::optional<std::uint64_t> countIn(const Checkpoint& checkpoint, std::string_view key)
{
    const PlainValue* found = checkpoint.findValue(key);
    return found != nullptr ? found->value.unsignedInteger() : std::nullopt;
}

Error mixedSplits(const std::string& where, const std::string& cause)
{
    return {ErrorKind::Malformed, where, cause, "download all the files of one split again"};
}

} // namespace

bool recognisesSplit(const Folder&, const std::string& chosen)
{
    const auto groups = splitPattern().groups(chosen);
    return groups && numberIn(groups->back()) > 1;
}

void readSplit(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    const std::vector<std::string> groups = splitPattern().groups(chosen).value();
    builder.checkpoint.location = folder.path(chosen);
    std::vector<std::string> paths;
    for (int i = 1; i <= numberIn(groups[1]); ++i) {
        paths.push_back(folder.path(fmt::format("{}-{:05}-of-{}.gguf", groups[0], i, groups[1])));
    }
    std::vector<FileContents> files = readFiles(paths, builder);
    for (std::size_t i = 0; i < files.size(); ++i) {
        Checkpoint& part = files[i].builder.checkpoint;
        if (countIn(part, "split.no").value_or(i) != i ||
            countIn(part, "split.count").value_or(files.size()) != files.size()) {
            throw mixedSplits(paths[i], "its split.no or split.count contradicts its name");
        }
        if (i > 0) {
            part.values.clear(); // Only the first has the model's metadata.
        }
        builder.absorb(std::move(files[i].builder));
    }
    const std::size_t found = builder.checkpoint.tensors.size();
    const std::uint64_t expected = countIn(builder.checkpoint, "split.tensors.count").value_or(found);
    if (builder.checkpoint.damage.empty() && expected != found) {
        builder.addDamage(
            mixedSplits(paths.front(), fmt::format("its files hold {}, not {}", countOf(found, "tensor"), expected)));
    }
    builder.describe(fmt::format("GGUF ({} files)", files.size()));
}

void requireWholeSplit(const std::string& file, CheckpointBuilder& builder)
{
    const std::uint64_t files = countIn(builder.checkpoint, "split.count").value_or(0);
    if (files > 1) {
        builder.addDamage({ErrorKind::Missing, file,
                           fmt::format("it is one of {} files, and its name does not lead to the others", files),
                           fmt::format("name them as in model-00001-of-{:05}.gguf", files)});
    }
}

} // namespace wscope::gguf
