#include "core/kernels/cast.h"
#include "core/quantization/recognition.h"
#include "core/tensor/boxes.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/partitions.h"
#include "core/tensor/views.h"
#include "tests/core/formats/test_files.h"

#include <numeric>
#include <random>

namespace wscope::test_files {
namespace {

using testing::ElementsAre;

/// Each element is its own position.
SourcePtr ramp(Shape shape)
{
    std::vector<float> values(elementCount(shape));
    std::iota(values.begin(), values.end(), 0.0F);
    return floatSource(std::move(shape), values);
}

std::vector<float> floatsIn(const TensorSource& source, ElementRange range)
{
    std::vector<float> values(range.count);
    source.read(range, std::as_writable_bytes(std::span(values)));
    return values;
}

class Pieces : public testing::TestWithParam<unsigned> {
protected:
    std::uint64_t below(std::uint64_t limit) { return m_random() % limit; }

    Shape someShape()
    {
        Shape shape(below(5));
        std::ranges::generate(shape, [&] { return 1 + below(7); });
        return shape;
    }

    ElementRange someRangeOf(const Shape& shape)
    {
        const std::uint64_t first = below(elementCount(shape));
        return {first, 1 + below(elementCount(shape) - first)};
    }

    /// Cuts a box in two along any axis, again and again.
    void cut(const SourcePtr& whole, Shape offsets, Shape sizes, std::vector<Box>& boxes)
    {
        const std::size_t axis = sizes.empty() ? 0 : below(sizes.size());
        if (sizes.empty() || below(4) == 0 || sizes[axis] == 0 || boxes.size() > 40) {
            const SourcePtr piece =
                viewSource(whole, sizes, elementAt(offsets, whole->shape()), rowMajorStrides(whole->shape()));
            boxes.insert(boxes.begin() + static_cast<std::ptrdiff_t>(below(boxes.size() + 1)), {offsets, piece, {}});
            return;
        }
        const std::uint64_t size = sizes[axis];
        sizes[axis] = below(size + 1);
        cut(whole, offsets, sizes, boxes);
        offsets[axis] += std::exchange(sizes[axis], size - sizes[axis]);
        cut(whole, offsets, sizes, boxes);
    }

private:
    std::mt19937 m_random{GetParam()};
};

TEST_P(Pieces, ATransposedViewIsRightInAnyDType)
{
    for (const std::uint64_t longest : {40, 1500}) {
        const Shape shape{longest / 2 + below(longest / 2), 2 + below(200)};
        const SourcePtr view = viewSource(ramp({shape[1], shape[0]}), shape, 0, {1, shape[0]});
        const ElementRange range = someRangeOf(shape);
        std::vector<float> expected;
        for (std::uint64_t at = range.first; at < range.end(); ++at) {
            const std::uint64_t stored = at % shape[1] * shape[0] + at / shape[1];
            expected.push_back(static_cast<float>(stored));
        }
        EXPECT_EQ(floatsIn(*view, range), expected);

        std::vector<std::byte> narrow(2 * range.count);
        std::vector<std::byte> gathered(narrow.size());
        cast(DType::Float32, std::as_bytes(std::span(expected)).data(), DType::BFloat16, narrow.data(), range.count);
        ASSERT_TRUE(castWhileGathering(*view, range, DType::BFloat16, gathered.data()));
        EXPECT_EQ(gathered, narrow);
        if (std::ranges::max(expected) > 500) {
            EXPECT_FALSE(castWhileGathering(*view, range, DType::Float8E4M3, gathered.data()));
        }
    }
}

TEST_P(Pieces, AViewOfAViewIsTheViewOfItsCopy)
{
    for (int trial = 0; trial < 100; ++trial) {
        SourcePtr view = ramp(someShape());
        for (int depth = 0; depth < 4; ++depth) {
            Shape shape = view->shape();
            Shape strides = rowMajorStrides(shape);
            std::uint64_t offset = 0;
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                const std::uint64_t start = below(2) * below(shape[axis]);
                offset += start * strides[axis];
                shape[axis] -= start;
                const std::size_t other = below(axis + 1);
                std::swap(shape[axis], shape[other]);
                std::swap(strides[axis], strides[other]);
            }
            if (!strides.empty() && below(4) == 0) {
                strides.front() = std::min(strides.front(), strides.back()); // Two axes step along one.
            }
            const SourcePtr copy = test_files::floatSource(view->shape(), floatsIn(*view, {0, view->elements()}));
            view = viewSource(view, shape, offset, strides);
            const ElementRange range = someRangeOf(shape);
            ASSERT_EQ(floatsIn(*view, range), floatsIn(*viewSource(copy, shape, offset, strides), range));
        }
    }
}

TEST_P(Pieces, AViewGivesTheElementsThatItsStridesName)
{
    const SourcePtr base = ramp({400'000});
    for (int trial = 0; trial < 150; ++trial) {
        const Shape shape = someShape();
        Shape strides(shape.size());
        std::ranges::generate(strides, [&] { return below(2) == 0 ? below(4) : below(below(2) == 0 ? 50 : 16'000); });
        const std::uint64_t offset = below(100);
        const ElementRange range = someRangeOf(shape);
        const std::vector<float> values = floatsIn(*viewSource(base, shape, offset, strides), range);
        for (std::uint64_t i = 0; i < range.count; ++i) {
            const Shape index = indexOf(range.first + i, shape);
            ASSERT_EQ(values[i], std::inner_product(index.begin(), index.end(), strides.begin(), offset));
        }
    }
}

TEST_P(Pieces, BoxesGiveBackTheTensorThatTheyWereCutFrom)
{
    for (int trial = 0; trial < 150; ++trial) {
        const SourcePtr whole = ramp(someShape());
        std::vector<Box> boxes;
        cut(whole, Shape(whole->shape().size()), whole->shape(), boxes);
        boxes.push_back(boxes.front()); // a replica
        const ElementRange range = someRangeOf(whole->shape());
        ASSERT_EQ(floatsIn(*boxesSource(DType::Float32, whole->shape(), boxes, "index", "w"), range),
                  floatsIn(*whole, range));
    }
}

INSTANTIATE_TEST_SUITE_P(Seeded, Pieces, testing::Values(1U, 2U));

TEST(Boxes, MustTileTheTensor)
{
    const auto faultOf = [](std::initializer_list<std::pair<Shape, Shape>> pieces) {
        std::vector<Box> boxes;
        for (const auto& [offsets, sizes] : pieces) {
            boxes.push_back({offsets, ramp(sizes), {}});
        }
        const SourcePtr whole = boxesSource(DType::Float32, {4, 4}, boxes, "index", "w");
        return whole->problem() != nullptr ? whole->problem()->cause() : "";
    };
    EXPECT_THAT(faultOf({{{0, 0}, {2, 4}}, {{3, 0}, {1, 4}}}), testing::HasSubstr("gap"));
    EXPECT_THAT(faultOf({{{0, 0}, {2, 4}}, {{0, 2}, {4, 2}}}), testing::HasSubstr("overlap"))
        << "though the volumes add up";
    EXPECT_THAT(faultOf({{{0, 0}, {2, 4}}, {{3, 0}, {2, 4}}}), testing::HasSubstr("does not fit"));
}

TEST(Boxes, AColumnShardCostsOneReadAndNotOneARow)
{
    const auto file = std::make_shared<CountingBytes>(bytesInMemory("file", std::string(400'000, '\0')));
    const SourcePtr half = denseSource(DType::Float32, {1000, 100}, file);
    bytesOf(*boxesSource(DType::Float32, {1000, 200}, {{{0, 0}, half, 0}, {{0, 100}, half, 1}}, "index", "w"));
    EXPECT_EQ(file->reads, 2U);
}

TEST(Views, ATransposedTensorIsReadOnceInFewReads)
{
    const auto file = std::make_shared<CountingBytes>(bytesInMemory("file", bytesOf(*ramp({700, 900}))));
    const SourcePtr view = viewSource(denseSource(DType::Float32, {700, 900}, file), {900, 700}, 0, {1, 900});
    EXPECT_EQ(view->readHint().chunkElements, view->elements());
    EXPECT_EQ(floatsIn(*view, {0, view->elements()})[5 * 700 + 699], 699 * 900 + 5);
    EXPECT_EQ(file->bytes, file->size());
    EXPECT_LE(file->reads, 8U);
}

TEST(Partitions, LoseOnlyTheTensorsOnALostRank)
{
    const SourcePtr lost = unreadableSource(DType::Float32, {4}, {ErrorKind::Missing, "rank 2", "gone"});
    const auto buffers = std::make_shared<const Partitions>(std::vector{ramp({4}), ramp({4}), lost});
    EXPECT_THAT(numbersOf(spanningSource(buffers, 3, {3})), ElementsAre(3, 0, 1));
    EXPECT_THAT(numbersOf(stripedSource(buffers, 1, 2, {3})), ElementsAre(1, 2, 1));
    EXPECT_EQ(spanningSource(buffers, 3, {5})->problem(), nullptr);
    EXPECT_NE(spanningSource(buffers, 3, {6})->problem(), nullptr);
    EXPECT_NE(stripedSource(buffers, 1, 2, {5})->problem(), nullptr);
}

TEST(Values, UnpackSmallFloatsAndSplitComplexNumbers)
{
    const auto valuesOf = [](DType dtype, Shape shape, std::string bytes) {
        return makeTensor("w", denseSource(dtype, std::move(shape), bytesInMemory("memory", std::move(bytes)))).values;
    };
    EXPECT_THAT(numbersOf(valuesOf(DType::Float4E2M1x2, {2}, "\x71\xAF")), ElementsAre(0.5, 6, -6, -1));
    EXPECT_THAT(numbersOf(valuesOf(DType::Float6E2M3, {4}, "\xC1\x87\xFC")), ElementsAre(0.125, 7.5, 1, -7.5));
    EXPECT_THAT(numbersOf(valuesOf(DType::Float6E3M2, {4}, "\xC1\x87\xFC")), ElementsAre(0.0625, 28, 0.5, -28));
    const SourcePtr parts = valuesOf(DType::Complex64, {2}, bytesOf(*ramp({4})));
    EXPECT_EQ(parts->shape(), (Shape{2, 2}));
    EXPECT_THAT(floatsIn(*parts, {1, 2}), ElementsAre(1, 2));
}

TEST(Scales, ApplyPerTensorPerChannelAndPerBlock)
{
    const auto scaled = [](const Shape& shape, const Shape& scales) {
        Checkpoint checkpoint;
        const SourcePtr twos = floatSource(shape, std::vector<float>(elementCount(shape), 2));
        checkpoint.tensors = {makeTensor("a.weight", castSource(twos, DType::Float8E4M3)),
                              makeTensor("a.weight_scale_inv", ramp(scales))};
        attachEncodings(checkpoint);
        const SourcePtr values = checkpoint.tensors[0].values;
        attachEncodings(checkpoint);
        EXPECT_EQ(checkpoint.tensors[0].values, values);
        return values;
    };
    EXPECT_THAT(numbersOf(scaled({1, 2}, {})), ElementsAre(0, 0));
    EXPECT_THAT(numbersOf(scaled({3, 2}, {3})), ElementsAre(0, 0, 2, 2, 4, 4));
    EXPECT_THAT(numbersOf(scaled({3, 2}, {3, 1})), ElementsAre(0, 0, 2, 2, 4, 4));
    // 200 rows in two blocks are 128 and 72, not 100 each.
    const SourcePtr blocks = scaled({200, 130}, {2, 2});
    EXPECT_THAT(floatsIn(*blocks, {127 * 130 + 127, 4}), ElementsAre(0, 2, 2, 4));
    EXPECT_NE(scaled({3, 2}, {7})->problem(), nullptr);
}

} // namespace
} // namespace wscope::test_files
