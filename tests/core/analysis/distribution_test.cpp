#include "core/analysis/statistics/histogram.h"
#include "core/analysis/statistics/scan_store.h"
#include "core/base/thread_pool.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <cstring>
#include <numeric>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using enum DType;

std::vector<std::uint64_t> countedPlainly(const std::vector<double>& values, const Histogram& histogram, double largest)
{
    const std::vector<double>& edges = histogram.edges;
    std::vector<std::uint64_t> counts(histogram.counts.size());
    for (const double value : values) {
        const double x = histogram.logMagnitude ? std::abs(value) : value;
        if (x >= edges.front() && (x < edges.back() || (x == edges.back() && x == largest))) {
            ++counts[std::upper_bound(edges.begin(), edges.end() - 1, x) - edges.begin() - 1];
        }
    }
    return counts;
}

TEST(Histogram, CountsAreExactAtEveryZoomAndDType)
{
    std::vector<double> values = noise(20'000);
    values.insert(values.end(), {NAN, -INFINITY, 0.0, -0.0, -1, 1, -0.5, 2});
    const std::vector<HistogramRequest> requests{{},
                                                 {.bins = 37, .exactBinCount = true},
                                                 {.range = {{-1, 1}}},
                                                 {.range = {{-0.501, -0.499}}},
                                                 {.logMagnitude = true}};
    for (const DType dtype : {Float64, Float32, BFloat16, Float8E5M2, Int8}) {
        const SourcePtr source = sourceOf(dtype, {values.size()}, values);
        const DistributionPtr distribution = measureDistribution(source);
        const std::vector<double> held = numbersOf(source);
        for (const HistogramRequest& request : requests) {
            const Histogram histogram = histogramOf(*distribution, request);
            const double largest =
                request.logMagnitude ? distribution->stats.largestMagnitude() : distribution->stats.max;
            EXPECT_EQ(histogram.counts, countedPlainly(held, histogram, largest)) << nameOf(dtype);
            if (!request.range) {
                EXPECT_EQ(std::reduce(histogram.counts.begin(), histogram.counts.end()),
                          distribution->stats.finite() - (request.logMagnitude ? distribution->stats.zero : 0));
            }
        }
    }
}

TEST(Histogram, ShowsNoCombOnA16BitGrid)
{
    std::vector<double> even(50'000);
    for (std::size_t i = 0; i < even.size(); ++i) {
        even[i] = 1 + 0.99 * static_cast<double>(i) / static_cast<double>(even.size());
    }
    const SourcePtr narrow = sourceOf(BFloat16, {even.size()}, even);
    for (const SourcePtr& source : {narrow, sourceOf(Float32, {even.size()}, numbersOf(narrow))}) {
        for (const std::size_t bins : {50, 200}) {
            const std::vector<std::uint64_t> counts = histogramOf(*measureDistribution(source), {.bins = bins}).counts;
            const auto [low, high] = std::minmax_element(counts.begin() + 1, counts.end() - 1);
            EXPECT_LE(*high - *low, 2);
        }
    }
}

TEST(Quantiles, AreValuesOfTheTensor)
{
    for (const DType dtype : {Float64, Float32, Float16}) {
        const SourcePtr source = noiseSource(dtype, {20'000});
        std::vector<double> sorted = numbersOf(source);
        std::ranges::sort(sorted);
        EXPECT_THAT(quantilesOf(*measureDistribution(source), std::array{0.0, 0.25, 0.5, 1.0}),
                    testing::ElementsAre(sorted[0], sorted[4999], sorted[9999], sorted.back()));
    }
}

/// Longer than one thread's share, without the memory.
class Sawtooth final : public TensorSource {
public:
    Sawtooth() : TensorSource(Float32, {9'000'001}), m_tooth(bytesOf(*noiseSource(Float32, {70'001}))) {}

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        std::memcpy(out.data(), m_tooth.data() + range.first / 65536 * 4, out.size());
    }

private:
    std::string m_tooth;
};

TEST(Statistics, DoNotDependOnTheThreadCount)
{
    const SourcePtr source = std::make_shared<Sawtooth>();
    const unsigned usual = threadCount();
    std::vector<std::tuple<double, double, double>> results;
    for (const unsigned threads : {1U, 4U}) {
        setThreadCount(threads);
        const Stats stats = measureDistribution(source)->stats;
        results.emplace_back(stats.mean, stats.std, stats.l2);
    }
    setThreadCount(usual);
    EXPECT_EQ(results[0], results[1]);
}

TEST(Statistics, OfAGroupEqualThoseOfItsValuesTogether)
{
    const Stats both = combined(measureDistribution(sourceOf(Float32, {3}, {1, 2, NAN}))->stats,
                                measureDistribution(sourceOf(Int8, {2}, {0, 9}))->stats);
    EXPECT_EQ(std::tuple(both.count, both.nan, both.zero, both.min, both.max), std::tuple(5, 1, 1, 0, 9));
    EXPECT_DOUBLE_EQ(both.std, std::sqrt(12.5));
}

TEST(ScanStore, ServesAnUnchangedCheckpointWithoutReadingIt)
{
    const Sandbox sandbox;
    const ScanStore store(sandbox.path("cache"));
    Checkpoint checkpoint = openCheckpoint(sandbox.copyCase("st-basic", "model.safetensors"));
    StatsCache first;
    store.scan(checkpoint, first);
    const double expected = first.find(checkpoint.tensors[1].values)->l2;

    const Tensor& real = checkpoint.tensors[1];
    const auto counted = std::make_shared<CountingBytes>(bytesInMemory("copy", bytesOf(*real.stored)));
    checkpoint.tensors[1] = makeTensor(real.key, denseSource(real.dtype(), real.shape(), counted));
    StatsCache second;
    store.scan(checkpoint, second);
    EXPECT_EQ(second.find(checkpoint.tensors[1].values)->l2, expected);
    EXPECT_EQ(counted->reads, 0);

    checkpoint.editDigest = "edited";
    StatsCache third;
    store.scan(checkpoint, third);
    EXPECT_GT(counted->reads, 0);
}

TEST(ScanStore, StaysWithinItsLimit)
{
    const Sandbox sandbox;
    const ScanStore store(sandbox.path("cache"), 2500);
    for (const char* name : {"a", "b", "c"}) {
        store.save(name, std::string(1000, 'x'));
    }
    EXPECT_FALSE(store.load("a"));
    EXPECT_EQ(store.load("c"), std::string(1000, 'x'));
}

} // namespace
} // namespace wscope
