#include "core/analysis/maps/heat_map.h"
#include "core/analysis/statistics/computed_sources.h"
#include "core/analysis/statistics/filter.h"
#include "core/analysis/statistics/search.h"
#include "core/conventions/roles.h"
#include "tests/core/test_tensors.h"

#include <cmath>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using enum DType;
using testing::ElementsAre;

TEST(HeatMap, ReducesEveryBlockOfAnyTwoAxes)
{
    const Shape shape{11, 3, 14};
    const std::vector<double> values = noise(elementCount(shape));
    for (const auto& [rowAxis, columnAxis] : {std::pair<std::size_t, std::size_t>(0, 2), {2, 0}}) {
        const Plane plane{rowAxis, columnAxis, {0, 1, 0}};
        const HeatMap map =
            heatMapOf(sourceOf(Float64, shape, values), {plane, {{1, 9}, {2, 100}}, 4, 5, Reduction::Mean});
        std::vector<double> sums(map.pixels.size());
        std::vector<double> counts(sums.size());
        std::vector<double> columnSquares(map.region.columns.count);
        for (std::uint64_t row = 0; row < map.region.rows.count; ++row) {
            for (std::uint64_t column = 0; column < columnSquares.size(); ++column) {
                const double value = values[elementAt(plane.indexAt(row + 1, column + 2), shape)];
                const std::size_t pixel = row / map.blockRows * map.columns + column / map.blockColumns;
                sums[pixel] += value;
                ++counts[pixel];
                columnSquares[column] += value * value;
            }
        }
        for (std::size_t pixel = 0; pixel < sums.size(); ++pixel) {
            EXPECT_NEAR(map.pixels[pixel], sums[pixel] / counts[pixel], 1e-12);
        }
        EXPECT_NEAR(std::ranges::max(map.columnNorms), std::sqrt(std::ranges::max(columnSquares)), 1e-12);
    }
}

TEST(HeatMap, ShowsALoneNaNAndOutlierInAVeryWideTensor)
{
    const Shape shape{2, 300'000};
    std::vector<double> values(elementCount(shape), 1);
    values[7] = NAN;
    values.back() = -50;
    const HeatMap map = heatMapOf(sourceOf(Float16, shape, values), {Plane::standard(shape), {}, 2, 2});
    EXPECT_THAT(map.pixels, ElementsAre(testing::IsNan(), 1, 1, -50));
    EXPECT_DOUBLE_EQ(map.rowNorms[1], std::sqrt(299'999.0 + 2500));
}

TEST(Cells, GiveExactDigitsAndBits)
{
    const Cell cell = readCells(sourceOf(BFloat16, {2}, {0, -0.1}), Plane::standard({2}), {{0, 1}, {1, 5}}).cells.at(0);
    EXPECT_EQ(std::pair(cell.exact, cell.bits),
              (std::pair<std::string, std::string>("-0.10009765625", "1 01111011 1001101")));
    const SourcePtr huge = denseSource(UInt64, {}, bytesInMemory("", std::string(8, '\xFF')));
    EXPECT_EQ(readCells(huge, Plane::standard({}), {}).cells.at(0).exact, "18446744073709551615");
}

TEST(Search, GoesOnFromTheStart)
{
    const SourcePtr source = sourceOf(Float32, {6}, {1, NAN, -7, INFINITY, NAN, 3});
    EXPECT_EQ(findElement(source, Sought::NaN, 2), 4);
    EXPECT_EQ(findElement(source, Sought::NaN, 5), 1);
    EXPECT_EQ(findElement(source, Sought::LargestMagnitude, 3), 2);
    EXPECT_EQ(findElement(source, Sought::Maximum), 5);
    EXPECT_EQ(findElement(sourceOf(Float32, {1}, {1}), Sought::Inf), std::nullopt);
}

TEST(Filter, TakesTextGlobsAndTerms)
{
    const Tensor tensor = makeTensor("model.layers.3.Q_proj.weight", noiseSource(BFloat16, {20, 50}));
    const Stats stats{.count = 1000, .nan = 1, .zero = 600, .std = 0.02};
    for (const char* text : {"", "q_proj dtype:BF16", "layers.*.weight", "size > 1kB params=1k", "has:nan -has:inf",
                             "shape:20x50 std<0.1", "zeros>50%"}) {
        EXPECT_TRUE(TensorFilter(text).matches(tensor, &stats)) << text;
    }
    for (const char* text : {"k_proj", "-q_proj", "dtype:f32", "size>1MB", "*.bias", "rank>=3"}) {
        EXPECT_FALSE(TensorFilter(text).matches(tensor, &stats)) << text;
    }
    EXPECT_FALSE(TensorFilter("-has:nan").matches(tensor, nullptr));
    expectError([] { std::ignore = TensorFilter("dtype:bf17"); }, ErrorKind::Invalid, "dtype:bf16");
}

TEST(Layers, FoldExpertsIntoOneCell)
{
    const std::vector<std::string_view> keys{"norm", "h.10.q", "h.2.q", "h.2.experts.0.w", "h.2.experts.1.w"};
    const std::vector<LayerStack> stacks = layerStacksOf(keys);
    ASSERT_EQ(stacks.size(), 1);
    EXPECT_THAT(stacks[0].layers, ElementsAre(2, 10));
    EXPECT_THAT(stacks[0].roles, ElementsAre("experts.*.w", "q"));
    EXPECT_THAT(stacks[0].cells, ElementsAre(ElementsAre(3, 4), ElementsAre(2), ElementsAre(), ElementsAre(1)));
}

TEST(AdamUpdate, IsTheLearningRateAfterTheFirstStep)
{
    // After one step the moments are (1 - beta) times g and g², so the update is -lr times the sign of g.
    const Checkpoint checkpoint =
        checkpointOf({{"m", sourceOf(Float64, {2}, {0.3, -0.05})}, {"v", sourceOf(Float64, {2}, {0.009, 0.00025})}});
    const Parameter parameter{
        .state = {{"exp_avg", 0}, {"exp_avg_sq", 1}}, .step = 1, .learningRate = 0.01, .beta1 = 0.9, .beta2 = 0.999};
    EXPECT_THAT(numbersOf(adamUpdateOf(checkpoint, parameter)->source),
                ElementsAre(testing::DoubleNear(-0.01, 1e-9), testing::DoubleNear(0.01, 1e-9)));
}

} // namespace
} // namespace wscope
