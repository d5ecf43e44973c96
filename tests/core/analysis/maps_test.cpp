#include "core/analysis/maps/heat_map.h"
#include "core/analysis/maps/layer_map.h"
#include "tests/core/test_tensors.h"

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <mutex>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

/// A matrix whose first element is 1, whose last is -1, and which holds its first read back until the last is over.
class LateStartSource final : public TensorSource {
public:
    LateStartSource() : TensorSource(DType::Float32, {(1 << 11) + 1, 1 << 10}) {}

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        std::ranges::fill(out, std::byte{});
        const auto put = [&](std::size_t at, float value) { std::memcpy(&out[at], &value, sizeof value); };
        std::unique_lock lock(m_mutex);
        if (range.first == 0) {
            put(0, 1);
            m_lastRead.wait_for(lock, std::chrono::seconds(1), [this] { return m_isLastRead; });
        }
        if (range.end() == elements()) {
            put(out.size() - sizeof(float), -1);
            m_isLastRead = true;
            m_lastRead.notify_all();
        }
    }

private:
    mutable std::mutex m_mutex;
    mutable std::condition_variable m_lastRead;
    mutable bool m_isLastRead = false;
};

TEST(HeatMap, JoinsTilesInTheOrderOfTheirRows)
{
    const SourcePtr source = std::make_shared<LateStartSource>();
    const HeatMap map = heatMapOf(source, {.plane = Plane::standard(source->shape()), .mostRows = 1, .mostColumns = 1});
    EXPECT_THAT(map.pixels, testing::ElementsAre(1));
}

TEST(LayerMap, ByRoleMakesNoInfinityWhereMostLayersAreZero)
{
    const std::vector<KeyedMetric> entries{{"h.0.w", 0},        {"h.1.w", 0},           {"h.2.w", 0},  {"h.3.w", 0},
                                           {"h.4.w", 2},        {"h.5.w", 4},           {"h.6.w", 16}, {"h.7.w", 0},
                                           {"h.8.w", HUGE_VAL}, {"h.9.w", std::nullopt}};
    std::vector<std::optional<double>> shown;
    std::ranges::transform(layerMapOf(entries, {.byRole = true}).grid.cells, std::back_inserter(shown),
                           &LayerGrid::Cell::value);
    EXPECT_THAT(shown, testing::ElementsAre(0, 0, 0, 0, 0.5, 1, 4, 0, HUGE_VAL, std::nullopt));
}

TEST(LayerMap, ShowsTheWeightsBeforeALargerStackOfOptimizerState)
{
    const std::vector<KeyedMetric> entries{{"optimizer.state.0.exp_avg", 1},
                                           {"optimizer.state.1.exp_avg", 1},
                                           {"optimizer.state.2.exp_avg", 1},
                                           {"h.0.w", 1},
                                           {"h.1.w", 1}};
    const LayerMap map = layerMapOf(entries, {});
    EXPECT_THAT(map.stacks, testing::ElementsAre("h", "optimizer.state"));
    EXPECT_EQ(layerMapOf(entries, {.stack = "optimizer.state"}).grid.layers.size(), 3);
}

} // namespace

} // namespace wscope
