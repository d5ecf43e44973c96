#include "core/analysis/spectra/spectrum.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <numbers>

namespace wscope {
namespace {

using namespace test_tensors;

/// An element of the orthonormal cosine basis.
double wave(std::size_t length, std::size_t frequency, std::size_t at)
{
    const auto size = static_cast<double>(length);
    return std::sqrt(2 / size) *
           std::cos(std::numbers::pi * (static_cast<double>(at) + 0.5) * static_cast<double>(frequency + 1) / size);
}

std::vector<double> matrixWith(std::size_t rows, std::size_t columns, const std::vector<double>& singularValues)
{
    std::vector<double> values(rows * columns);
    for (std::size_t i = 0; i < values.size(); ++i) {
        for (std::size_t k = 0; k < singularValues.size(); ++k) {
            values[i] += singularValues[k] * wave(rows, k, i / columns) * wave(columns, k, i % columns);
        }
    }
    return values;
}

TEST(Spectra, RebuildAMatrixOfLowRankInEveryShapeAndScale)
{
    for (const Shape& shape : {Shape{200, 150}, Shape{150, 301}, Shape{9, 70}, Shape{70, 9}}) {
        for (const double scale : {1.0, 1e25, 1e-25}) {
            const std::vector<double> values = matrixWith(shape[0], shape[1], {5 * scale, 5 * scale, scale});
            const TruncatedSvd svd = truncatedSvdOf(sourceOf(DType::Float32, shape, values), {.top = 4});
            for (std::size_t k = 0; const double wanted : {5, 5, 1, 0}) {
                EXPECT_NEAR(svd.spectrum.values.at(k++) / scale, wanted, 1e-4) << formatShape(shape);
            }
            EXPECT_NEAR(svd.spectrum.stableRank().value(), 51.0 / 25, 1e-4);
            EXPECT_EQ(svd.spectrum.rank90(), 2);
            for (std::size_t i = 0; i < values.size(); i += 7) {
                double rebuilt = 0;
                for (std::size_t k = 0; k < 4; ++k) {
                    rebuilt +=
                        svd.spectrum.values[k] * svd.left[i / shape[1] * 4 + k] * svd.right[i % shape[1] * 4 + k];
                }
                ASSERT_NEAR(rebuilt / scale, values[i] / scale, 1e-4) << formatShape(shape);
            }
        }
    }
}

TEST(Spectra, TheTopOfAFlatSpectrumIsWithinAHundredthOfTheFullOne)
{
    const SourcePtr matrix = noiseSource(DType::BFloat16, {500, 333});
    const Spectrum full = spectrumOf(matrix, {SpectrumRequest::all});
    const Spectrum top = spectrumOf(matrix, {16});
    EXPECT_NEAR(full.energyOf(333), 1, 1e-9);
    EXPECT_FALSE(top.rank90());
    for (std::size_t k = 0; k < 16; ++k) {
        EXPECT_NEAR(top.values[k] / full.values[k], 1, 0.01);
    }
}

TEST(Spectra, RefuseWhatHasNoneOrDoesNotFit)
{
    EXPECT_THROW(spectrumOf(sourceOf(DType::Float32, {2, 2}, {1, 2, NAN, 4}), {}), Error);
    EXPECT_THAT([] { requireSpectrumFits({10'000, 20'000}, {SpectrumRequest::all}, "w"); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("would need 1.60 GB")));
}

} // namespace
} // namespace wscope
