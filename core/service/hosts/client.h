#pragma once

#include "core/service/comparing.h"
#include "core/service/hosts/names.h"
#include "core/service/layer_maps.h"
#include "core/service/quantization.h"
#include "core/service/ranking.h"
#include "core/service/runs.h"

/// The service's work, done by a host. Each reply is held against what this side knows before a view gets it.
namespace wscope::hosts {

using HostedSubject = Hosted<Subject>;
using HostedValues = Hosted<ValuesName>;

/// Nothing if there is one checkpoint at the location.
std::optional<RunListing> locate(const std::string& location, bool asRun, const Job& job);
RunListing listRun(const std::string& location, const Job& job);
Timeline scanRun(const std::string& folder, std::span<const CheckpointChoice> checkpoints, const Job& job,
                 const std::function<void(const Timeline&)>& onStep);

void checkUnchanged(const HostedSubject& name, const Job& job);
Audit scan(const HostedSubject& name, const Checkpoint& checkpoint, StatsCache& cache, const Job& job);
std::string report(const HostedSubject& name, const Job& job);
LayerMap layerMap(const HostedSubject& name, std::span<const std::uint32_t> positions, const LayerMapRequest& request,
                  const Job& job);

Stats statistics(const HostedValues& values, const Job& job);
/// Nothing unless one host has them all.
std::optional<Histograms> histograms(std::span<const Values> all, const HistogramRequest& request, const Job& job);
std::vector<double> quantiles(const HostedValues& values, std::span<const double> shares, const Job& job);
Spectrum spectrum(const HostedValues& values, const SpectrumRequest& request, const Job& job);
HeatMap heatMap(const HostedValues& values, const Shape& shape, const HeatMapRequest& request, const Job& job);
Cells cells(const HostedValues& values, const Shape& shape, const Plane& plane, const Region& region, const Job& job);
std::optional<std::uint64_t> search(const HostedValues& values, const Shape& shape, Sought sought, std::uint64_t from,
                                    const Job& job);
CodeUsage codeUsage(const HostedValues& weight, const Job& job);
Ranking parts(const HostedValues& values, const std::optional<PartLayout>& ofPair, const Job& job);

void measurePairs(const HostedSubject& name, const Comparison& comparison, const Job& job,
                  const std::function<void(std::size_t, PairResult)>& onResult);
PairResult measurePair(const HostedValues& pair, const Tolerance& tolerance, const Job& job);
Conclusions conclusions(const HostedSubject& name, const Comparison& comparison, const Job& job);
std::vector<RenameRule> rulesFromValues(const HostedSubject& name, const Job& job);

} // namespace wscope::hosts
