#include "tests/fuzz/targets.h"

#include "core/analysis/timeline/event_file.h"
#include "core/containers/ocdbt.h"
#include "core/edit/recipe.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/opening/open.h"
#include "core/formats/writing/layout.h"
#include "core/quantization/recognition.h"
#include "core/training/parameters.h"
#include "tests/fuzz/checksums.h"
#include "tests/fuzz/messages.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <ranges>
#include <unistd.h>

namespace wscope::fuzz {
namespace {

namespace fs = std::filesystem;

/// The indexes, each among the files that it describes.
const std::map<std::string_view, fs::path> indexes{
    {"dcp", "dcp-mixed-entries/checkpoint/.metadata"},
    {"dcp-zstd", "dcp-zstd/checkpoint/__0_0.distcp"},
    {"dcp-fragment", "dcp-safetensors-shards/checkpoint/shard-00002-model-00001-of-00001.safetensors"},
    {"shard-index", "hf-sharded/model/model.safetensors.index.json"},
    {"config", "hf-tied/model/config.json"},
    {"offload", "offload-safetensors/offload/index.json"},
    {"zero-model", "zero-stage3-fp32/checkpoint/global_step3/zero_pp_rank_0_mp_rank_00_model_states.pt"},
    {"zero-optimizer", "zero-stage2-fp32/checkpoint/global_step3/zero_pp_rank_0_mp_rank_00_optim_states.pt"},
    {"rank-file", "ranks-hybrid/actor/model_world_size_4_rank_0.pt"},
};

/// The same for other frameworks: the folder that is opened, and the file below it.
const std::map<std::string_view, std::pair<fs::path, fs::path>> treeFiles{
    {"orbax-tree", {"orbax-0.4-aggregate/checkpoint", "_METADATA"}},
    {"zarr2", {"variant-zarr2-settings/checkpoint", "edges/.zarray"}},
    {"blosc", {"variant-zarr2-settings/checkpoint", "blosc/0.0"}},
    {"zarr3", {"variant-zarr3-plain/checkpoint", "first/zarr.json"}},
    {"quantization", {"../quantized/int4-ct-asymmetric/model", "config.json"}},
    {"tensorflow", {"tf-sliced/run", "model.ckpt.index"}},
};

void tolerate(const std::function<void()>& step)
{
    try {
        step();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
}

void readEnds(const TensorSource& source)
{
    const std::uint64_t block = infoOf(source.dtype()).blockElements;
    const std::uint64_t count = std::min<std::uint64_t>(source.elements(), 300 * block);
    std::vector<std::byte> buffer(byteCount(source.dtype(), count));
    source.readHint();
    source.read({0, count}, buffer);
    source.read({source.elements() - count, count}, buffer);
    source.placements();
}

void use(Checkpoint& checkpoint)
{
    attachEncodings(checkpoint);
    for (const Tensor& tensor : checkpoint.tensors | std::views::take(64)) {
        tolerate([&] { readEnds(*tensor.stored); });
        tolerate([&] { readEnds(*tensor.values); });
    }
    linkParameters(checkpoint, true);
    std::erase_if(checkpoint.tensors, [](const Tensor& tensor) { return !tensor.isReadable(); });
    for (const Target target : {Target::PytorchFile, Target::SafetensorsFolder, Target::GgufFile}) {
        tolerate([&] { layOut(checkpoint, target); });
    }
}

/// Copies of the corpus's folders, made once and removed at exit.
class Folders {
public:
    ~Folders() { fs::remove_all(m_root); }

    fs::path with(const fs::path& file, std::string_view content)
    {
        const fs::path folder = m_root / file.parent_path();
        if (fs::create_directories(folder)) {
            fs::copy("tests/fixtures/corpus" / file.parent_path(), folder);
        }
        std::ofstream(m_root / file, std::ios::binary) << content;
        return folder;
    }

    fs::path withInTree(std::string_view target, std::string_view content)
    {
        const auto& [tree, file] = treeFiles.at(target);
        const fs::path folder = m_root / "trees" / target;
        if (fs::create_directories(folder)) {
            fs::copy("tests/fixtures/frameworks" / tree, folder, fs::copy_options::recursive);
        }
        std::ofstream(folder / file, std::ios::binary) << content;
        return folder;
    }

private:
    fs::path m_root = fs::temp_directory_path() / ("weightscope-fuzz-" + std::to_string(getpid()));
};

Checkpoint open(std::string_view target, std::string_view input)
{
    static Folders folders;
    if (const auto index = indexes.find(target); index != indexes.end()) {
        return openCheckpoint(folders.with(index->second, input).string(), {.partial = true});
    }
    if (treeFiles.contains(target)) {
        const std::string content =
            target == "tensorflow" ? withTableChecksums(std::string(input)) : std::string(input);
        return openCheckpoint(folders.withInTree(target, content).string(), {.partial = true});
    }
    CheckpointBuilder builder("no-such-folder", true, {});
    readFile(bytesInMemory("no-such-folder/input", std::string(input)), builder);
    return std::move(builder).finish();
}

void replay(const Recipe& recipe)
{
    static const Checkpoint original = openCheckpoint("tests/fixtures/corpus/hf-single/model");
    Checkpoint checkpoint = original;
    for (const Edit& edit : recipe) {
        describe(edit);
        // A mutated path could name any folder or host.
        if (!edit.arguments["path"].isText()) {
            tolerate([&] { checkpoint = applyEdit(checkpoint, edit); });
        }
    }
    use(checkpoint);
    recipeToJson(recipe);
}

} // namespace

void run(std::string_view target, std::string_view input)
{
    tolerate([&] {
        if (target == "recipe") {
            replay(parseRecipe(input, "input"));
        } else if (target == "ssh") {
            readMessage(input);
        } else if (target == "ocdbt") {
            // The input is a manifest, and then its one data file.
            const std::string bytes = withOcdbtChecksums(std::string(input));
            const std::size_t split =
                bytes.size() < 12 ? 0 : std::min<std::size_t>(static_cast<std::uint8_t>(bytes[4]), bytes.size());
            ocdbt::readIndex(*bytesInMemory("manifest", bytes.substr(0, split)),
                             [&](const std::string&) { return bytesInMemory("data", bytes.substr(split)); });
        } else if (target == "events") {
            // Few mutations keep a record's checksum right, so the input is tried as a bare record too.
            const ScalarVisitor ignore = [](std::string_view, LogPoint) {};
            tolerate([&] { readEventFile(*bytesInMemory("input", std::string(input)), {}, ignore); });
            readEvent(input, ignore);
        } else {
            Checkpoint checkpoint = open(target, input);
            use(checkpoint);
        }
    });
}

} // namespace wscope::fuzz
