#include "core/formats/opening/rank_pieces.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wscope {
namespace {

/// Files or folders of which more than one means that each holds a slice of the model.
struct RankNames {
    NamePattern pattern; // its group tells model-parallel ranks apart
    std::string_view layout;
    std::string_view remedy;
    bool opensAsFolder = false; // one of the formats joins them, unless they are of an unusual kind
};

const std::vector<RankNames>& rankNames()
{
    static const std::vector<RankNames> all{
        {NamePattern(R"(dp_rank_\d+((?:_ep_rank_\d+)?_tp_rank_\d+_pp_rank_\d+)\.pt)"),
         "a tensor-parallel NeuronX Distributed checkpoint", "merge them with NeuronX Distributed's converter", true},
        {NamePattern(R"(mp_rank_(\d+(?:_\d+)*))"), "a tensor-parallel Megatron-LM checkpoint",
         "save it in Megatron's torch_dist format", true},
        {NamePattern(R"(consolidated\.(\d+)\.pth?)"), "a tensor-parallel checkpoint in Meta's layout",
         "merge them with the conversion script of transformers", true},
        {NamePattern(R"(pytorch_model_fsdp(?:_\d+)?_rank(\d+)\.bin)"), "an FSDP LOCAL_STATE_DICT checkpoint",
         "save it with SHARDED_STATE_DICT"},
        {NamePattern(R"((?:model-rank-(\d+)-part-\d+|rank(\d+))\.safetensors)"),
         "a tensor-parallel checkpoint of an inference engine", "use the model that it was made from"},
    };
    return all;
}

/// The layout whose ranks the folder holds, and which `member` belongs to if it is given.
const RankNames* layoutIn(const Folder& folder, std::string_view member)
{
    for (const RankNames& names : rankNames()) {
        if (!member.empty() && !names.pattern.matches(member)) {
            continue;
        }
        for (const std::string& name : folder.namesMatching(names.pattern)) {
            const std::vector<std::string> ranks = *names.pattern.groups(name);
            if (fmt::format("{}", fmt::join(ranks, "")).find_first_of("123456789") != std::string::npos) {
                return &names;
            }
        }
    }
    return nullptr;
}

} // namespace

Finding rankPieceFinding(const std::string& file, std::string_view whole, std::vector<std::string> keys)
{
    return {.check = "rank-piece",
            .severity = Severity::Warning,
            .keys = std::move(keys),
            .message = fmt::format("{} is one rank's piece of {}, not the whole.", printable(baseName(file)), whole),
            .why = "Its tensors have their usual names, but hold only this rank's share of the values.",
            .remedy = "Merge the ranks with the program that saved them, or save with torch.distributed.checkpoint."};
}

void warnIfRankPiece(const Folder& folder, const std::string& name, CheckpointBuilder& builder)
{
    const RankNames* names = layoutIn(folder, name);
    if (names == nullptr && folder.name().starts_with("mp_rank_")) {
        names = layoutIn(folder.parent(), folder.name());
    }
    if (names != nullptr) {
        Finding finding = rankPieceFinding(name, names->layout);
        if (names->opensAsFolder) {
            finding.remedy = "Open the folder that holds all the ranks, to see whole tensors.";
        }
        builder.addFinding(std::move(finding));
    }
}

std::optional<Error> unmergeableLayout(const Folder& folder)
{
    for (const Folder& place : {folder, folder.child("model")}) {
        const bool exists = place.location() == folder.location() || folder.hasFolder("model");
        if (const RankNames* names = exists ? layoutIn(place, {}) : nullptr) {
            return Error(ErrorKind::Unsupported, place.location(),
                         fmt::format("this is {} ({}), whose files do not say how their pieces join", names->layout,
                                     listOf(place.namesMatching(names->pattern), 2)),
                         fmt::format("open one rank's file to see its piece, or {}", names->remedy));
        }
    }
    return std::nullopt;
}

} // namespace wscope
