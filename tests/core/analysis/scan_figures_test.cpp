#include "core/analysis/statistics/distribution.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <hwy/targets.h>

namespace wscope {
namespace {

using namespace test_tensors;

void expectAsTheFullScan(const SourcePtr& source)
{
    const Stats quick = scanFigures(source, {});
    const Stats full = measureDistribution(source)->stats;
    EXPECT_EQ(std::tuple(quick.count, quick.nan, quick.inf, quick.zero, quick.min, quick.max, quick.rows.fingerprint),
              std::tuple(full.count, full.nan, full.inf, full.zero, full.min, full.max, full.rows.fingerprint));
    EXPECT_NEAR(quick.mean, full.mean, 1e-8 * full.std);
    EXPECT_NEAR(quick.std, full.std, 1e-8 * full.std);
    const auto outliersBin = [](const Sketch& sketch) {
        return std::ranges::find_if(sketch.levels, std::identity()) - sketch.levels.begin();
    };
    EXPECT_EQ(outliersBin(quick.sketch), outliersBin(full.sketch));
}

TEST(ScanFigures, AgreeWithTheFullScanOnEveryTarget)
{
    const std::vector<double> normal = noise(std::size_t{1024} * 513);
    std::vector<SourcePtr> sources;
    for (const auto& [offset, scale] : {std::pair(0.0, 0.02), {1.0, 0.01}, {0.0, 1e-25}, {0.0, 1e25}}) {
        std::vector<double> values = normal;
        std::ranges::for_each(values,
                              [shift = offset, factor = scale](double& value) { value = shift + factor * value; });
        std::fill_n(values.begin() + 1000, offset == 0 ? 300 : 0, -0.0);
        values[70'000] = NAN;
        values[140'000] = INFINITY;
        values[270'000] = offset - 40 * scale;
        for (const DType dtype : {DType::Float32, DType::BFloat16}) {
            sources.push_back(sourceOf(dtype, {1024, 513}, values));
        }
    }
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(hwy::TargetName(target));
        hwy::SetSupportedTargetsForTest(target);
        std::ranges::for_each(sources, expectAsTheFullScan);
    }
    hwy::SetSupportedTargetsForTest(0);
}

} // namespace
} // namespace wscope
