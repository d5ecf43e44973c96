#include "core/kernels/cast.h"
#include "core/kernels/difference.h"
#include "core/kernels/moments.h"
#include "core/kernels/pattern_counter.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <cstring>
#include <hwy/targets.h>

namespace wscope {
namespace {

using enum DType;

/// Each test runs once for each instruction set that this processor has.
class Kernels : public testing::TestWithParam<std::int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(EveryTarget, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return std::string(hwy::TargetName(target.param)); });

template <typename T>
const std::byte* bytesOf(const std::vector<T>& values)
{
    return std::as_bytes(std::span(values)).data();
}

/// The value of each pattern whose sign bit is clear.
std::vector<float> positiveValues(DType dtype)
{
    const std::size_t count = itemSize(dtype) == 2 ? 0x8000 : 0x80;
    std::vector<std::byte> patterns(count * itemSize(dtype));
    for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&patterns[i * itemSize(dtype)], &i, itemSize(dtype));
    }
    std::vector<float> values(count);
    toFloats(dtype, patterns.data(), values.data(), count);
    return values;
}

std::vector<float> roundTrip(const std::vector<float>& values, DType dtype, OnOverflow onOverflow,
                             std::uint64_t& overflows)
{
    std::vector<std::byte> narrow(values.size() * itemSize(dtype) + 1);
    overflows = cast(Float32, bytesOf(values), dtype, narrow.data() + 1, values.size(), onOverflow);
    std::vector<float> back(values.size());
    toFloats(dtype, narrow.data() + 1, back.data(), back.size());
    return back;
}

TEST_P(Kernels, WidensEveryFloat16ByItsDefinition)
{
    const std::vector<float> values = positiveValues(Float16);
    std::vector<float> expected;
    expected.reserve(0x7C00);
    for (int code = 0; code < 0x7C00; ++code) {
        expected.push_back(
            std::ldexp(static_cast<float>(code < 0x400 ? code : 0x400 + code % 0x400), std::max(code >> 10, 1) - 25));
    }
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), values.begin()));
    EXPECT_TRUE(std::isinf(values[0x7C00]) && std::isnan(values[0x7C01]) && std::isnan(values[0x7FFF]));
}

TEST_P(Kernels, RoundsEveryTieToEvenAndItsNeighboursToNearest)
{
    for (const DType dtype : {Float16, BFloat16, Float8E4M3, Float8E5M2, Float8E4M3Fnuz, Float8E5M2Fnuz}) {
        const std::vector<float> grid = positiveValues(dtype);
        std::vector<float> inputs;
        std::vector<float> expected;
        for (std::size_t i = 0; i + 1 < grid.size() && std::isfinite(grid[i + 1]);
             i += i < 2100 || i > 0x7B00 ? 1 : 37) {
            const float tie = grid[i] + (grid[i + 1] - grid[i]) / 2;
            inputs.insert(inputs.end(), {grid[i], std::nextafter(tie, 0.0F), -tie, std::nextafter(tie, INFINITY)});
            expected.insert(expected.end(), {grid[i], grid[i], -grid[i + i % 2], grid[i + 1]});
        }
        std::uint64_t overflows = 0;
        EXPECT_TRUE(roundTrip(inputs, dtype, OnOverflow::Allow, overflows) == expected) << nameOf(dtype);
        EXPECT_EQ(overflows, 0);
    }
}

TEST_P(Kernels, CountsWhatDoesNotFit)
{
    using testing::ElementsAre;
    using testing::IsNan;
    std::uint64_t overflows = 0;
    EXPECT_THAT(roundTrip({65519, 65520, -INFINITY, NAN}, Float16, OnOverflow::Allow, overflows),
                ElementsAre(65504, INFINITY, -INFINITY, IsNan()));
    EXPECT_EQ(overflows, 1);
    EXPECT_THAT(roundTrip({-1e9F, INFINITY}, Float16, OnOverflow::Clamp, overflows), ElementsAre(-65504, INFINITY));
    EXPECT_THAT(roundTrip({464, 465, -INFINITY, NAN}, Float8E4M3, OnOverflow::Allow, overflows),
                ElementsAre(448, 448, -448, IsNan()));
    EXPECT_EQ(overflows, 2);
    EXPECT_THAT(roundTrip({248, -0.0F, -1e-30F}, Float8E4M3Fnuz, OnOverflow::Allow, overflows),
                ElementsAre(IsNan(), 0, 0));
}

TEST_P(Kernels, SumsMatchPlainLoopsAtEveryLength)
{
    for (std::size_t count = 1; count < 70; ++count) {
        const std::vector<double> wide = test_tensors::noise(count);
        std::vector<float> left(wide.begin(), wide.end());
        left[count / 2] = left[0] = 0;
        std::vector<float> right = left;
        right.back() += 0.5F;
        Moments plain;
        std::ranges::for_each(left, [&](float value) { plain.add(value); });

        const Moments fast = momentsOf(Float32, bytesOf(left), count);
        EXPECT_EQ(std::tuple(fast.min, fast.max, fast.zero), std::tuple(plain.min, plain.max, plain.zero));
        EXPECT_NEAR(fast.mean, plain.mean, 1e-14);
        EXPECT_NEAR(fast.centredSquares.value(), plain.centredSquares.value(), 1e-12);

        const Difference difference =
            differenceOf(Float32, bytesOf(left), Float32, bytesOf(right), count, {.absolute = 0.6});
        EXPECT_EQ(std::pair(difference.changed, difference.beyondTolerance),
                  std::pair(std::uint64_t{1}, std::uint64_t{0}));
        EXPECT_EQ(difference.maxAbs(), static_cast<double>(right.back()) - left.back());
        EXPECT_NEAR(difference.leftSquares.root().value(), plain.norm(), 1e-12);
    }
}

TEST_P(Kernels, QuickDifferencesMatchExactOnes)
{
    constexpr std::size_t count = (1 << 19) + 77;
    const std::vector<double> normal = test_tensors::noise(count + 1);
    struct Case {
        double scale;
        double growth;
        double change;
    };
    for (const auto& [scale, growth, change] :
         {Case{0.02, 1, 0}, Case{0.02, 1, 1e-3}, Case{1, 0, 1}, Case{1, 1e5, 0}, Case{1e-25, 1, 1}, Case{1e25, 1, 1}}) {
        std::vector<double> values(2 * count);
        for (std::size_t i = 0; i < count; ++i) {
            values[i] = scale * normal[i];
            values[count + i] = growth * values[i] + scale * change * normal[i + 1];
        }
        values[100'000] = NAN;
        values[200'000] = values[count + 200'000] = INFINITY;
        for (const DType dtype : {Float32, BFloat16}) {
            std::vector<std::byte> both(values.size() * itemSize(dtype));
            cast(Float64, bytesOf(values), dtype, both.data(), values.size());
            const std::byte* right = both.data() + both.size() / 2;
            const Difference exact = differenceOf(dtype, both.data(), dtype, right, count);
            Difference quick;
            addQuickDifference(quick, dtype, both.data(), right, count);
            EXPECT_EQ(std::tuple(quick.count, quick.changed, quick.notFinite, quick.largestFinite),
                      std::tuple(exact.count, exact.changed, exact.notFinite, exact.largestFinite));
            EXPECT_NEAR(quick.relativeL2(), exact.relativeL2(), 3e-8 * exact.relativeL2());
            EXPECT_NEAR(quick.cosine(), exact.cosine(), 3e-8);
        }
    }
}

TEST_P(Kernels, BucketsIncludeTheirLowerEdge)
{
    std::vector<float> values(40, 1.0F);
    values.insert(values.begin(), {-0.0F, -1.0F, std::nextafter(-1.0F, -2.0F), NAN, -INFINITY});
    PatternCounter counter;
    counter.addBuckets(values, false);
    std::vector<std::pair<int, int>> counts;
    std::ranges::transform(counter.take(), std::back_inserter(counts),
                           [](PatternCount each) { return std::pair<int, int>(each.pattern, each.count); });
    EXPECT_EQ(counts, (std::vector<std::pair<int, int>>{{0, 1}, {0x3F80, 40}, {0xBF7F, 1}, {0xBF80, 1}}));
}

TEST(WideValues, KeepTheirExactness)
{
    const std::vector<std::int64_t> left{INT64_MAX, 5};
    const std::vector<std::int64_t> right{INT64_MAX - 1, 5};
    EXPECT_EQ(differenceOf(Int64, bytesOf(left), Int64, bytesOf(right), 2).changed, 1);
    for (const double scale : {5e307, 1e300, 1e-300}) {
        const std::vector<double> values{3 * scale, -3 * scale};
        EXPECT_NEAR((momentsOf(Float64, bytesOf(values), 2).centredSquares / 2).root().value() / scale, 3, 1e-12);
        const std::vector<double> turned{-3 * scale, 3 * scale};
        const Difference difference = differenceOf(Float64, bytesOf(values), Float64, bytesOf(turned), 2);
        EXPECT_NEAR(difference.relativeL2(), 2, 1e-12);
        EXPECT_NEAR(difference.cosine(), -1, 1e-12);
    }
}

} // namespace
} // namespace wscope
