#include "core/service/hosts/subjects.h"

#include "core/analysis/statistics/computed_sources.h"
#include "core/service/hosts/calls.h"

#include <list>

namespace wscope::hosts {
namespace {

using Kind = ValuesName::Kind;

/// The things that were asked for last, by name. Of several that ask for a new one at once, one makes it.
template <typename T>
class Recent {
public:
    explicit Recent(std::size_t most) : m_most(most) {}

    T get(const std::string& name, const Job& job, std::function<T(const Job&)> make)
    {
        std::unique_lock lock(m_mutex);
        if (const auto found = std::ranges::find(m_entries, name, &Named::first); found != m_entries.end()) {
            m_entries.splice(m_entries.begin(), m_entries, found);
        } else {
            m_entries.emplace_front(name, Lazy<T>(std::move(make)));
            m_entries.resize(std::min(m_entries.size(), m_most));
        }
        const Lazy<T> value = m_entries.front().second;
        lock.unlock();
        return value.get(job);
    }

    void forget(const std::string& name)
    {
        const std::scoped_lock lock(m_mutex);
        std::erase_if(m_entries, [&](const Named& entry) { return entry.first == name; });
    }

private:
    using Named = std::pair<std::string, Lazy<T>>;

    std::size_t m_most;
    std::mutex m_mutex;
    std::list<Named> m_entries;
};

struct OpenComparison {
    std::shared_ptr<const Comparison> begun;
    std::mutex measuring;
    Comparison measured;
};

Recent<OpenCheckpoint> originals(8);
Recent<OpenCheckpoint> edited(8);
Recent<std::shared_ptr<OpenComparison>> comparisons(4);
Recent<std::optional<Values>> allValues(32);

OpenCheckpoint originalAt(const std::string& path, const Job& job)
{
    return originals.get(path, job, [path](const Job& own) {
        return OpenCheckpoint{service::openSnapshot(path, own), std::make_shared<StatsCache>()};
    });
}

OpenCheckpoint replay(const CheckpointName& name, const Job& job)
{
    OpenCheckpoint open = originalAt(name.path, job);
    if (!name.recipe.empty()) {
        const Recipe recipe = parseRecipe(name.recipe, "the edits");
        const SnapshotPtr result = service::editedSnapshot(*open.snapshot, recipe, *open.snapshot->checkpoint, job);
        open.snapshot = result ? result : open.snapshot;
    }
    return open;
}

std::shared_ptr<OpenComparison> openComparison(const Subject& subject, const Job& job)
{
    wire::require(subject.right.has_value());
    return comparisons.get(wire::encode(subject), job, [subject](const Job& own) {
        const auto open = std::make_shared<OpenComparison>();
        open->measured = beginComparison(checkpointNamed(subject.left, own).snapshot->checkpoint,
                                         checkpointNamed(*subject.right, own).snapshot->checkpoint,
                                         alignOptionsOf(subject), subject.tolerance);
        open->begun = std::make_shared<const Comparison>(open->measured);
        return open;
    });
}

Values adamUpdateNamed(const TensorName& name, const Job& job)
{
    const SnapshotPtr snapshot = checkpointNamed(name.subject.left, job).snapshot;
    const ParameterLinks& links = snapshot->linksWithSteps.get(job);
    const Parameter& parameter = links.parameters[links.parameterOf.at(name.position).value()];
    return Values(adamUpdateOf(*snapshot->checkpoint, parameter).value().source);
}

Values makeValues(const ValuesName& name, const Job& job)
{
    const Tensor tensor = tensorNamed(name.tensor, job);
    switch (name.kind) {
    case Kind::Values:
        return Values(tensor.values);
    case Kind::Scales:
        wire::require(service::hasCodes(tensor));
        return service::scalesOf(tensor);
    case Kind::AdamUpdate:
        return adamUpdateNamed(name.tensor, job);
    default:
        break;
    }
    const Tensor other = tensorNamed(name.other.value(), job);
    const PairResult result = name.kind == Kind::Difference ? PairResult() : measurePair(tensor, other, {}, job);
    const PairValues sides = service::valuesOf(&tensor, &other, result);
    if (name.kind == Kind::RealignedLeft || name.kind == Kind::RealignedRight) {
        return (name.kind == Kind::RealignedLeft ? sides.left : sides.right).value();
    }
    return sides.difference.value();
}

} // namespace

void openAhead(const std::string& path, const Job& job)
{
    originals.forget(path);
    originalAt(path, job);
}

OpenCheckpoint checkpointNamed(const CheckpointName& name, const Job& job)
{
    return edited.get(wire::encode(name), job, [name](const Job& own) {
        for (int attempt = 0; attempt < 2; ++attempt) {
            if (OpenCheckpoint open = replay(name, own); digestOf(*open.snapshot->checkpoint) == name.digest) {
                return open;
            }
            originals.forget(name.path);
        }
        throw Error(ErrorKind::Changed, name.path, "the checkpoint has changed since it was opened", "open it again");
    });
}

AlignOptions alignOptionsOf(const Subject& subject)
{
    return {{subject.renames.begin(), subject.renames.end()}, subject.leftRoot, subject.rightRoot};
}

std::shared_ptr<const Comparison> comparisonNamed(const Subject& subject, const Job& job)
{
    return openComparison(subject, job)->begun;
}

Comparison measuredComparison(const Subject& subject, const Job& job,
                              const std::function<void(std::size_t, const PairResult&)>& onResult)
{
    const std::shared_ptr<OpenComparison> open = openComparison(subject, job);
    const std::scoped_lock lock(open->measuring);
    std::vector<PairResult>& results = open->measured.results;
    for (std::size_t pair = 0; onResult && pair < results.size(); ++pair) {
        // The other side may have opened the two apart, and so not know which tensors they share.
        const Pair& sides = open->measured.alignment.pairs[pair];
        if (results[pair].status != Status::Pending && sides.left && sides.right) {
            onResult(pair, results[pair]);
        }
    }
    measurePairs(Comparison(open->measured), job, [&](std::size_t pair, PairResult result) {
        results[pair] = std::move(result);
        if (onResult) {
            onResult(pair, results[pair]);
        }
    });
    return open->measured;
}

CheckpointPtr holderOf(const TensorName& name, const Job& job)
{
    if (!name.subject.right) {
        return checkpointNamed(name.subject.left, job).snapshot->checkpoint;
    }
    const std::shared_ptr<const Comparison> comparison = comparisonNamed(name.subject, job);
    return name.isRight ? comparison->right : comparison->left;
}

Tensor tensorNamed(const TensorName& name, const Job& job)
{
    return holderOf(name, job)->tensors.at(name.position);
}

Values valuesNamed(const ValuesName& name, const Job& job)
{
    return *allValues.get(wire::encode(name), job,
                          [name](const Job& own) { return std::optional(makeValues(name, own)); });
}

} // namespace wscope::hosts
