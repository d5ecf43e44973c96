#include "core/export/plan/plan.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/rename_rule.h"
#include "core/edit/casting.h"
#include "core/edit/edits.h"
#include "core/edit/renaming.h"
#include "core/export/plan/cautions.h"
#include "core/export/plan/dtype_choice.h"
#include "core/export/plan/inference.h"
#include "core/export/plan/replacement.h"
#include "core/export/write/publish.h"
#include "core/formats/side_files/side_files.h"
#include "core/io/location.h"
#include "core/io/platform/output.h"
#include "core/training/model_config.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>
#include <unordered_set>

namespace wscope {
namespace {

class Planner {
public:
    Planner(Checkpoint source, const ExportOptions& options, const Job& job)
        : m_checkpoint(std::move(source)), m_options(options), m_job(job)
    {
    }

    void fill(ExportPlan& plan)
    {
        takeSideFiles();
        editValues();
        requireMatches(m_checkpoint, m_options.selection);
        m_checkpoint = selected(std::move(m_checkpoint), m_options.selection);
        std::ranges::transform(m_checkpoint.tensors, std::back_inserter(m_formerKeys), &Tensor::key);
        takeRoot();
        if (m_options.inference) {
            takeModel();
        }
        leaveOutUnreadable();
        rename();
        castInto(plan);
        std::ranges::move(cautionsOn(m_checkpoint, m_options, m_job), std::back_inserter(m_notes));
        plan.layout = layOut(m_checkpoint, m_options.target, m_options.layout);
        plan.layout.leftOut.insert(plan.layout.leftOut.begin(), m_leftOut.begin(), m_leftOut.end());
        plan.layout.notes.insert(plan.layout.notes.begin(), m_notes.begin(), m_notes.end());
    }

private:
    void takeSideFiles()
    {
        if (!m_options.sideFilesFrom.empty()) {
            std::erase_if(m_checkpoint.files, [](const CheckpointFile& file) { return file.role == FileRole::Side; });
            std::erase_if(m_checkpoint.values,
                          [](const PlainValue& value) { return value.origin == ValueOrigin::SideFile; });
            const Folder folder(resolveLocation(m_options.sideFilesFrom));
            CheckpointBuilder builder(folder.location(), false, m_job);
            readSideFiles(folder, builder);
            std::ranges::move(builder.checkpoint.files, std::back_inserter(m_checkpoint.files));
            std::ranges::move(builder.checkpoint.values, std::back_inserter(m_checkpoint.values));
            if (m_checkpoint.findFile("config.json") == nullptr) {
                throw Error(ErrorKind::Missing, folder.location(), "there is no config.json in it",
                            "name the folder of the model that was trained");
            }
        }
    }

    void editValues()
    {
        const bool toSafetensors =
            m_options.target == Target::SafetensorsFile || m_options.target == Target::SafetensorsFolder;
        // First, so that one command can give a value another type.
        for (const std::string& key : m_options.unset) {
            m_checkpoint = applyEdit(std::move(m_checkpoint), edits::unsetValue(key), m_job);
        }
        for (const std::string& assignment : m_options.set) {
            const std::size_t equals = assignment.find('=');
            if (equals == std::string::npos) {
                throw Error(ErrorKind::Invalid, "--set", fmt::format("'{}' has no value", assignment),
                            "write KEY=VALUE");
            }
            std::string key = assignment.substr(0, equals);
            const auto isKin = [&](const auto& entry) { return isUnder(entry.key, key.substr(0, key.find('.'))); };
            // Header metadata is the only place that safetensors has for something new.
            if (toSafetensors && std::ranges::none_of(m_checkpoint.values, isKin) &&
                m_checkpoint.findTensor(key) == nullptr && !isUnder(key, "__metadata__")) {
                key = joinKey("__metadata__", key);
            }
            m_checkpoint =
                applyEdit(std::move(m_checkpoint), edits::setValue(key, assignment.substr(equals + 1)), m_job);
        }
    }

    template <typename Predicate>
    void keepTensors(const Predicate& keeps)
    {
        std::size_t kept = 0;
        for (std::size_t i = 0; i < m_formerKeys.size(); ++i) {
            if (keeps(i)) {
                std::swap(m_checkpoint.tensors[kept], m_checkpoint.tensors[i]);
                std::swap(m_formerKeys[kept++], m_formerKeys[i]);
            }
        }
        m_checkpoint.tensors.resize(kept);
        m_formerKeys.resize(kept);
    }

    void takeRoot()
    {
        if (m_options.root.empty()) {
            return;
        }
        const std::string prefix = m_options.root.ends_with('.') ? m_options.root : m_options.root + ".";
        keepTensors([&](std::size_t i) { return m_checkpoint.tensors[i].key.starts_with(prefix); });
        std::erase_if(m_checkpoint.values, [&](const PlainValue& value) {
            return value.origin == ValueOrigin::State && !value.key.starts_with(prefix);
        });
        if (renameKeys(
                m_checkpoint, [&](const std::string& key, const Nesting&) { return key.substr(prefix.size()); },
                StateFollows::No) == 0) {
            throw Error(ErrorKind::Invalid, m_checkpoint.location, fmt::format("nothing is under '{}'", m_options.root),
                        "list the keys to find the root");
        }
    }

    void takeModel()
    {
        const std::vector<std::optional<std::string>> names = inferenceNames(m_checkpoint);
        std::set<std::string> otherGroups;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (!names[i]) {
                otherGroups.emplace(split(m_checkpoint.tensors[i].key, '.').front());
            }
        }
        std::unordered_map<std::string, std::string> newKeys;
        keepTensors(
            [&](std::size_t i) { return names[i] && newKeys.emplace(m_checkpoint.tensors[i].key, *names[i]).second; });
        if (newKeys.empty()) {
            throw Error(ErrorKind::Invalid, m_checkpoint.location, "it holds no weights of a model",
                        "open the checkpoint's whole folder, or choose a root");
        }
        std::erase_if(m_checkpoint.values, [](const PlainValue& value) {
            return value.origin == ValueOrigin::State || isUnder(value.key, "trainer_state");
        });
        std::erase_if(m_checkpoint.files, [](const CheckpointFile& file) { return file.name == "trainer_state.json"; });
        if (const std::string& key = m_checkpoint.tensors.front().key; newKeys.at(key) != key) {
            m_notes.push_back(
                fmt::format("The preset shortens keys, as “{}” to “{}”; to choose what goes, give a root instead.", key,
                            newKeys.at(key)));
        }
        renameKeys(
            m_checkpoint, [&](const std::string& key, const Nesting&) { return newKeys.at(key); }, StateFollows::No);
        for (Tensor& tensor : m_checkpoint.tensors) {
            tensor.nesting.clear();
        }
        if (newKeys.size() < names.size()) {
            m_notes.push_back(fmt::format("The preset takes the model's {}, and leaves out {} under {}.",
                                          countOf(newKeys.size(), "tensor"),
                                          countOf(names.size() - newKeys.size(), "tensor"),
                                          listOf(std::vector(otherGroups.begin(), otherGroups.end()), 8)));
        }
        if (m_checkpoint.findFile("config.json") == nullptr &&
            m_checkpoint.findFile("adapter_config.json") == nullptr && infoOf(m_options.target).splits) {
            m_notes.emplace_back("There is no config.json beside this checkpoint, and from_pretrained needs one: take "
                                 "it from the model's folder (--config-from).");
        }
    }

    void leaveOutUnreadable()
    {
        keepTensors([&](std::size_t i) {
            const Error* problem = m_checkpoint.tensors[i].stored->problem();
            if (problem != nullptr) {
                m_leftOut.push_back({m_checkpoint.tensors[i].key, problem->cause()});
            }
            return problem == nullptr;
        });
    }

    void rename()
    {
        const std::vector<RenameRule> rules(m_options.renames.begin(), m_options.renames.end());
        const auto renamer = [&](const std::string& key, const Nesting&) { return applyRules(rules, key); };
        if (!rules.empty() && renameKeys(m_checkpoint, renamer, StateFollows::Yes) == 0) {
            m_notes.emplace_back("The rename rules match no key.");
        }
    }

    void castInto(ExportPlan& plan)
    {
        DTypeChoice choice = chooseDTypes(m_checkpoint, m_formerKeys, m_options, m_job);
        std::ranges::move(choice.notes, std::back_inserter(m_notes));
        std::vector<Tensor> before;
        before.reserve(m_formerKeys.size());
        std::unordered_set<const TensorSource*> counted;
        for (std::size_t i = 0; i < m_formerKeys.size(); ++i) {
            const Tensor& tensor = m_checkpoint.tensors[i];
            before.push_back(
                {std::move(m_formerKeys[i]), {}, tensor.stored, tensor.values, tensor.encoding, tensor.isCompanion});
            plan.sourceBytes += counted.insert(tensor.stored.get()).second ? tensor.bytes() : 0;
        }
        std::optional<OnOverflow> onOverflow;
        if (m_options.onOverflow == OverflowPolicy::Clamp || m_options.onOverflow == OverflowPolicy::Allow) {
            onOverflow = m_options.onOverflow == OverflowPolicy::Clamp ? OnOverflow::Clamp : OnOverflow::Allow;
        }
        const std::vector<std::size_t> positions = castTensors(m_checkpoint, choice.dtypes, onOverflow);
        if (positions.size() < before.size() && hasQuantizationConfig(m_checkpoint)) {
            m_notes.emplace_back(
                "Only some weights are dequantized, and the config's quantization_config still describes them all.");
        }
        plan.tensors.reserve(positions.size());
        for (std::size_t i = 0; i < positions.size(); ++i) {
            plan.tensors.push_back(
                {m_checkpoint.tensors[i].key, std::move(before[positions[i]]), m_checkpoint.tensors[i].stored});
        }
        if (m_options.inference || std::ranges::any_of(choice.dtypes, &std::optional<DType>::has_value)) {
            declareMainDType(m_checkpoint);
        }
    }

    Checkpoint m_checkpoint;
    const ExportOptions& m_options;
    const Job& m_job;
    std::vector<std::string> m_formerKeys; // by tensor
    std::vector<Omission> m_leftOut;
    std::vector<std::string> m_notes;
};

} // namespace

ExportPlan planExport(CheckpointPtr source, const ExportOptions& options, const Job& job)
{
    ExportPlan plan{.source = std::move(source), .options = options};
    plan.options.output = normaliseLocation(options.output);
    if (isRemote(plan.options.output)) {
        throw Error(ErrorKind::Invalid, plan.options.output, "an export cannot be written to a URL",
                    "write it to a local folder, and upload that");
    }
    Planner(*plan.source, plan.options, job).fill(plan);
    for (const FileLayout& file : plan.layout.files) {
        plan.outputBytes += file.size;
    }
    if (!plan.options.output.empty()) {
        plan.freeBytes = freeSpaceAt(plan.options.output);
        plan.outputExists = isOccupied(plan.options.output, infoOf(options.target).isFolder());
        const Replacement replacement = replacementBy(plan);
        refuseHarmToSource(plan, replacement);
        std::ranges::move(notesOn(plan, replacement), std::back_inserter(plan.layout.notes));
    }
    return plan;
}

} // namespace wscope
