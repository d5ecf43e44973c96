#include "core/analysis/statistics/code_usage.h"
#include "core/base/json.h"
#include "core/formats/opening/open.h"
#include "core/kernels/cast.h"
#include "core/quantization/rounding.h"
#include "core/tensor/views.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <hwy/targets.h>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::ElementsAre;

const std::string cases = "tests/fixtures/quantized/";

std::vector<std::string> caseNames()
{
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(cases)) {
        if (std::filesystem::exists(entry.path() / "expected.json")) {
            names.push_back(entry.path().filename());
        }
    }
    std::ranges::sort(names);
    return names;
}

/// Any range, read into a buffer of any alignment, gives that part of the whole.
void expectAnyRange(const TensorSource& source)
{
    const std::string whole = bytesOf(source);
    std::mt19937_64 random(source.elements());
    for (int round = 0; round < 20; ++round) {
        const std::uint64_t first = random() % source.elements();
        const std::uint64_t count = random() % (source.elements() - first + 1);
        std::string part(byteCount(source.dtype(), count) + 1, '\0');
        source.read({first, count}, std::as_writable_bytes(std::span(part)).subspan(1));
        ASSERT_TRUE(part.substr(1) == whole.substr(byteCount(source.dtype(), first), part.size() - 1))
            << first << " " << count;
    }
}

template <typename Step>
void onEveryTarget(const Step& step)
{
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(hwy::TargetName(target));
        hwy::SetSupportedTargetsForTest(target);
        step();
    }
    hwy::SetSupportedTargetsForTest(0);
}

class QuantizedCase : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Libraries, QuantizedCase, testing::ValuesIn(caseNames()), [](const auto& name) {
    std::string plain = name.param;
    std::ranges::replace(plain, '-', '_');
    return plain;
});

TEST_P(QuantizedCase, DecodesToTheValuesOfTheLibraryThatWroteIt)
{
    const std::string folder = cases + GetParam() + "/";
    const Value facts = parseJson(contentOf(folder + "expected.json"), folder);
    const Checkpoint model = openCheckpoint(folder + facts["open"].text());
    const Checkpoint oracle = openCheckpoint(folder + "expected.safetensors");
    ASSERT_FALSE(facts["weights"].fields().empty());
    for (const auto& [key, about] : facts["weights"].fields()) {
        SCOPED_TRACE(key);
        const Tensor& weight = *model.findTensor(about["stored_key"].text());
        ASSERT_TRUE(weight.isEncoded());
        EXPECT_EQ(logicalKeyOf(weight), key);
        EXPECT_EQ(weight.encoding->companions.size(), about["companions"].items().size());
        ASSERT_EQ(weight.values->shape(), oracle.findTensor(key)->shape());
        const std::vector<double> expected = numbersOf(oracle.findTensor(key)->values);
        const std::vector<double> values = numbersOf(weight.values);
        // The library rounds to the dtype that it computes in, and an offset rounds at the size of the largest value.
        const NumericRange range = rangeOf(*parseDType(about["computed_in"].text()));
        const double offset = facts["additive"].isTrue()
                                  ? 2 * std::abs(std::ranges::max(expected, {}, [](double x) { return std::abs(x); }))
                                  : 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            ASSERT_NEAR(values[i], expected[i],
                        (1e-6 + 0.505 * range.epsilon) * (std::abs(expected[i]) + offset) + range.smallest)
                << i;
        }
        const std::string bytes = bytesOf(*weight.values);
        onEveryTarget([&] { EXPECT_TRUE(bytesOf(*weight.values) == bytes); });
        expectAnyRange(*weight.values);
        const CodeUsage usage = codeUsageOf(*weight.encoding);
        EXPECT_EQ(std::transform_reduce(usage.levels.begin(), usage.levels.end(), std::uint64_t{0}, std::plus(),
                                        [](const CodeUsage::Level& level) { return level.count; }),
                  values.size());
    }
}

std::vector<quantization::StoredPart> partsOf(const SourcePtr& matrix, const quantization::Rounding& rounding)
{
    const bool isGlobal = rounding.scale == quantization::ScaleType::Float8;
    return quantized(matrix, rounding, isGlobal ? quantization::globalScaleOf({matrix}, "w") : nullptr, "w");
}

TEST(Rounding, GivesTheSameBytesForAnyRangeOrderAndProcessor)
{
    const SourcePtr stored = noiseSource(DType::BFloat16, {256, 131});
    const SourcePtr transposed = viewSource(stored, {131, 256}, 0, {1, 131});
    const SourcePtr plain = sourceOf(DType::BFloat16, {131, 256}, numbersOf(transposed));
    for (const quantization::Rounding& rounding : quantization::allRoundings()) {
        SCOPED_TRACE(rounding.name);
        for (std::size_t part = 0; part < 2; ++part) {
            const std::string bytes = bytesOf(*partsOf(plain, rounding)[part].source);
            onEveryTarget([&] { EXPECT_TRUE(bytesOf(*partsOf(transposed, rounding)[part].source) == bytes); });
            expectAnyRange(*partsOf(plain, rounding)[part].source);
        }
    }
}

TEST(Rounding, SendsTiesToEvenCodes)
{
    std::vector<double> row{6, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, -5};
    row.resize(128);
    const auto parts = partsOf(sourceOf(DType::Float32, {1, 128}, row), quantization::roundingNamed("mxfp4"));
    EXPECT_EQ(bytesOf(*parts[0].source).substr(0, 4), "\x07\x22\x44\xE6");
    EXPECT_THAT(numbersOf(parts[1].source), ElementsAre(127, 0, 0, 0));
    row = {7.5, -7.5, 0.5, 1.5};
    row.resize(128);
    EXPECT_EQ(bytesOf(*partsOf(sourceOf(DType::Float32, {1, 128}, row), quantization::roundingNamed("int4"))[0].source)
                  .substr(0, 3),
              "\x0F\xA8\x88");
}

TEST(Rounding, RefusesWhatIsNotFinite)
{
    for (const double fault : {NAN, INFINITY}) {
        std::vector<double> values = noise(384);
        values[130] = fault;
        for (const quantization::Rounding& rounding : quantization::allRoundings()) {
            expectError([&] { bytesOf(*partsOf(sourceOf(DType::Float32, {3, 128}, values), rounding)[0].source); },
                        ErrorKind::Invalid, "NaN or an infinity");
        }
    }
}

TEST(CodeUsage, CountsEachLevelAndTheExtremes)
{
    const Encoding encoding{
        .codes = sourceOf(DType::Int8, {8}, {-128, -127, 127, 0, 0, 0, 0, 5}), .codeBits = 8, .isInteger = true};
    const CodeUsage usage = codeUsageOf(encoding);
    EXPECT_EQ(usage.levels.size(), 256);
    EXPECT_EQ(usage.usedLevels(), 5);
    EXPECT_EQ(usage.atExtremes, 3);
    EXPECT_DOUBLE_EQ(usage.entropy(), 2);
}

} // namespace
} // namespace wscope
