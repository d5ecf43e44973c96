#include "core/service/hosts/client.h"

#include "core/service/hosts/calls.h"

#include <cstring>

namespace wscope::hosts {
namespace {

using ssh::ask;
using wire::require;

/// Values that only the host can compute, such as the sides of a pair that it has brought into line.
class HostSource final : public TensorSource {
public:
    HostSource(DType dtype, Shape shape, HostedValues name)
        : TensorSource(dtype, std::move(shape)), m_name(std::move(name))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const std::string bytes = ask(m_name.host, ReadElements{m_name.name, range}, Job::current().silent());
        require(bytes.size() == out.size());
        std::memcpy(out.data(), bytes.data(), bytes.size());
    }

private:
    HostedValues m_name;
};

PairResult resultOf(const PairFacts& facts, const HostedValues& pair)
{
    PairResult result{facts.status, facts.difference,        facts.explanation,
                      nullptr,      facts.quantizationError, facts.usualError};
    if (const auto& sides = facts.realigned) {
        const auto sourceOf = [&](DType dtype, ValuesName::Kind kind) {
            require(isPlain(dtype) && checkedByteCount(dtype, sides->shape));
            HostedValues name = pair;
            name.name.kind = kind;
            const SourcePtr source = std::make_shared<HostSource>(dtype, sides->shape, name);
            remember(source, name);
            return source;
        };
        result.realigned = std::make_shared<Realigned>(
            Realigned{sourceOf(sides->left, ValuesName::Kind::RealignedLeft),
                      sourceOf(sides->right, ValuesName::Kind::RealignedRight), sides->difference});
    }
    return result;
}

RunListing seenFromHere(RunListing listing, const ssh::Host& host)
{
    for (CheckpointChoice& checkpoint : listing.checkpoints) {
        checkpoint.location = host.locationOf(checkpoint.location);
    }
    return listing;
}

Timeline checked(Timeline timeline, std::span<const CheckpointChoice> checkpoints)
{
    require(timeline.steps.size() <= checkpoints.size() && timeline.names.size() == timeline.keys.size());
    for (std::size_t i = 0; i < timeline.steps.size(); ++i) {
        require(timeline.steps[i].points.size() == timeline.keys.size());
        timeline.steps[i].checkpoint = checkpoints[i];
    }
    for (const RunEvent& event : timeline.events) {
        require(event.kind == RunEvent::Kind::Divergence ? event.step.has_value() : event.before && event.after);
        require(std::ranges::all_of(std::array{event.before, event.after},
                                    [&](const auto& step) { return !step || *step < timeline.steps.size(); }));
    }
    return timeline;
}

bool isSameRegion(const Region& a, const Region& b)
{
    return wire::encode(a) == wire::encode(b);
}

} // namespace

std::optional<RunListing> locate(const std::string& location, bool asRun, const Job& job)
{
    const ssh::Address address = ssh::parseAddress(location);
    const std::optional<RunListing> run = ask(address.host, Locate{address.path, asRun}, job);
    return run ? std::optional(seenFromHere(*run, address.host)) : std::nullopt;
}

RunListing listRun(const std::string& location, const Job& job)
{
    const ssh::Address address = ssh::parseAddress(location);
    return seenFromHere(ask(address.host, Locate{address.path, true, true}, job).value_or(RunListing()), address.host);
}

Timeline scanRun(const std::string& folder, std::span<const CheckpointChoice> checkpoints, const Job& job,
                 const std::function<void(const Timeline&)>& onStep)
{
    const ssh::Address address = ssh::parseAddress(folder);
    ScanRun call{address.path, {checkpoints.begin(), checkpoints.end()}};
    for (CheckpointChoice& checkpoint : call.checkpoints) {
        checkpoint.location = ssh::parseAddress(checkpoint.location).path;
    }
    const auto show = [&](Timeline soFar) { onStep(checked(std::move(soFar), checkpoints)); };
    Timeline timeline = checked(ask(address.host, call, job, show), checkpoints);
    require(timeline.steps.size() == checkpoints.size());
    return timeline;
}

void checkUnchanged(const HostedSubject& name, const Job& job)
{
    ask(name.host, CheckUnchanged{name.name.left}, job);
}

Audit scan(const HostedSubject& name, const Checkpoint& checkpoint, StatsCache& cache, const Job& job)
{
    Audit audit = ask(name.host, Scan{name.name.left}, job, [&](const Scan::Part& part) {
        for (const auto& [position, stats, failure] : part) {
            require(position < checkpoint.tensors.size() && (stats || failure));
            const SourcePtr& values = checkpoint.tensors[position].values;
            stats ? cache.insert(values, *stats) : cache.insertFailure(values, *failure);
        }
    });
    const TensorIndex index(checkpoint);
    for (const Finding& finding : audit.findings) {
        const auto first = finding.keys.empty() ? std::nullopt : index.find(finding.keys.front());
        require(!finding.element || (first && *finding.element < checkpoint.tensors[*first].values->elements()));
        require(!finding.repair || !finding.keys.empty() ||
                std::holds_alternative<repairs::SetConfig>(finding.repair->action) ||
                std::holds_alternative<repairs::StripPrefix>(finding.repair->action));
    }
    return audit;
}

std::string report(const HostedSubject& name, const Job& job)
{
    return ask(name.host, WriteReport{name.name}, job);
}

LayerMap layerMap(const HostedSubject& name, std::span<const std::uint32_t> positions, const LayerMapRequest& request,
                  const Job& job)
{
    LayerMap map = ask(name.host, MapLayers{name.name, {positions.begin(), positions.end()}, request}, job);
    require(map.grid.cells.size() == map.grid.layers.size() * map.grid.columns.size());
    require(map.chosen < std::max<std::size_t>(map.stacks.size(), 1));
    return map;
}

Stats statistics(const HostedValues& values, const Job& job)
{
    return ask(values.host, Measure{values.name}, job);
}

std::optional<Histograms> histograms(std::span<const Values> all, const HistogramRequest& request, const Job& job)
{
    std::optional<ssh::Host> host;
    CountBins call{.request = request};
    for (const Values& values : all) {
        const std::optional<HostedValues> name = nameOf(values.source());
        if (!name || name->host != host.value_or(name->host)) {
            return std::nullopt;
        }
        host = name->host;
        call.values.push_back(name->name);
    }
    if (!host) {
        return std::nullopt;
    }
    Histograms counted = ask(*host, call, job);
    require(counted.each.size() == all.size());
    for (const Histogram& one : counted.each) {
        require(one.edges.size() == (one.counts.empty() ? 0 : one.counts.size() + 1));
        require(one.counts.empty() || one.edges == counted.each.front().edges || counted.each.front().counts.empty());
    }
    return counted;
}

std::vector<double> quantiles(const HostedValues& values, std::span<const double> shares, const Job& job)
{
    std::vector<double> found = ask(values.host, FindQuantiles{values.name, {shares.begin(), shares.end()}}, job);
    require(found.empty() || found.size() == shares.size());
    return found;
}

Spectrum spectrum(const HostedValues& values, const SpectrumRequest& request, const Job& job)
{
    Spectrum found = ask(values.host, FindSpectrum{values.name, request}, job);
    require(found.values.size() <= found.fullCount);
    return found;
}

HeatMap heatMap(const HostedValues& values, const Shape& shape, const HeatMapRequest& request, const Job& job)
{
    HeatMap map = ask(values.host, DrawHeatMap{values.name, request}, job);
    require(isSameRegion(map.region, request.region.within(request.plane, shape)) && map.blockRows > 0 &&
            map.blockColumns > 0);
    require(map.rows <= request.mostRows && map.columns <= request.mostColumns);
    require(map.pixels.size() == map.rows * map.columns && map.rowNorms.size() == map.rows &&
            map.columnNorms.size() == map.columns);
    return map;
}

Cells cells(const HostedValues& values, const Shape& shape, const Plane& plane, const Region& region, const Job& job)
{
    Cells found = ask(values.host, ReadCells{values.name, plane, region}, job);
    require(isSameRegion(found.region, region.within(plane, shape)));
    require(found.cells.size() == found.region.rows.count * found.region.columns.count);
    return found;
}

std::optional<std::uint64_t> search(const HostedValues& values, const Shape& shape, Sought sought, std::uint64_t from,
                                    const Job& job)
{
    const std::optional<std::uint64_t> element = ask(values.host, Search{values.name, sought, from}, job);
    require(!element || *element < elementCount(shape));
    return element;
}

CodeUsage codeUsage(const HostedValues& weight, const Job& job)
{
    return ask(weight.host, CountCodes{weight.name.tensor}, job);
}

Ranking parts(const HostedValues& values, const std::optional<PartLayout>& ofPair, const Job& job)
{
    Ranking ranking = ask(values.host, RankParts{values.name, ofPair}, job);
    for (const Ranking::Row& row : ranking.rows) {
        require(row.texts.size() == 1 && row.numbers.size() == (ofPair ? 5 : 6) && row.numbers.front());
    }
    return ranking;
}

void measurePairs(const HostedSubject& name, const Comparison& comparison, const Job& job,
                  const std::function<void(std::size_t, PairResult)>& onResult)
{
    ask(name.host, Compare{name.name, comparison.results.size()}, job, [&](const PairFacts& facts) {
        require(facts.pair < comparison.results.size());
        const Pair& sides = comparison.alignment.pairs[facts.pair];
        require(sides.left && sides.right);
        const ValuesName pair{.tensor = {name.name, false, *sides.left},
                              .other = TensorName{name.name, true, *sides.right}};
        onResult(facts.pair, resultOf(facts, {name.host, pair}));
    });
}

PairResult measurePair(const HostedValues& pair, const Tolerance& tolerance, const Job& job)
{
    return resultOf(ask(pair.host, ComparePair{pair.name, tolerance}, job), pair);
}

Conclusions conclusions(const HostedSubject& name, const Comparison& comparison, const Job& job)
{
    Conclusions found = ask(name.host, Conclude{name.name}, job);
    const auto isOfAPair = [&](const auto& item) { return item.pair < comparison.results.size(); };
    const auto areOfPairs = [&](const auto& items) { return std::ranges::all_of(items, isOfAPair); };
    require(found.partsByPair.size() == comparison.results.size() && areOfPairs(found.ranks));
    require(std::ranges::all_of(found.partsByPair, areOfPairs) && std::ranges::all_of(found.leading, areOfPairs));
    return found;
}

std::vector<RenameRule> rulesFromValues(const HostedSubject& name, const Job& job)
{
    const std::vector<std::string> rules = ask(name.host, MatchValues{name.name}, job);
    return {rules.begin(), rules.end()};
}

} // namespace wscope::hosts
