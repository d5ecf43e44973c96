#include "core/analysis/compare/quantization_error.h"

#include "core/analysis/statistics/distribution.h"
#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include "core/kernels/cast.h"

#include <cmath>
#include <fmt/format.h>

namespace wscope {
namespace {

/// Rounding to 16 levels that are spread like E2M1's or NF4's, measured on normally distributed weights.
constexpr double fourBitFloatError = 0.11;

/// GGUF's error halves with each bit.
double usualErrorOfBlocks(const DTypeInfo& info)
{
    // All but the fraction, which goes to the scales.
    double bits = std::floor(8.0 * info.blockBytes / info.blockElements);
    bits -= info.dtype == DType::Q4_1 || info.dtype == DType::Q5_1 || bits > 8 ? 1 : 0;
    return std::min(0.7, 1.3 * std::exp2(-bits));
}

/// Rounding to a step s leaves an error of s / √12. So the scales tell what this very tensor should lose, with
/// its outliers. Dividing by the decoded values keeps a wrong scale from excusing itself.
double usualErrorOfIntegers(const Encoding& encoding, double decodedRms, const Job& job)
{
    const double step = scanDistribution(encoding.scales, job).stats.rms();
    const double error = step / std::sqrt(12.0) / decodedRms;
    return std::isfinite(error) ? std::min(error, 0.7) : std::exp2(-static_cast<double>(encoding.codeBits));
}

/// The relative L2 error that rounding to nearest gives.
std::optional<double> usualError(const Tensor& tensor, Wide squares, std::uint64_t count, const Job& job)
{
    if (!tensor.isEncoded()) {
        const DTypeInfo& info = infoOf(tensor.dtype());
        return info.kind == DTypeKind::Block ? std::optional(usualErrorOfBlocks(info)) : std::nullopt;
    }
    const Encoding& encoding = *tensor.encoding;
    if (encoding.isInteger) {
        return usualErrorOfIntegers(encoding, (squares / static_cast<double>(count)).root().value(), job);
    }
    return encoding.levels ? fourBitFloatError : 0.21 * rangeOf(encoding.codes->dtype()).epsilon;
}

std::string schemeOf(const Tensor& tensor)
{
    return tensor.isEncoded() ? tensor.encoding->label : std::string(nameOf(tensor.dtype()));
}

bool rescalesChannels(const Tensor& tensor)
{
    return tensor.isEncoded() && tensor.encoding->rescalesChannels;
}

} // namespace

void judgeQuantization(const Tensor& left, const Tensor& right, PairResult& result, const Job& job)
{
    const Difference* figures = result.figures();
    if (figures == nullptr || figures->changed == 0 ||
        (!left.isEncoded() && !right.isEncoded() && left.dtype() == right.dtype())) {
        return;
    }
    // Two tensors that are quantized alike would be equal if they came from the same weights.
    if (left.isEncoded() && right.isEncoded() && left.encoding->summary == right.encoding->summary) {
        return;
    }
    const std::optional<double> ofLeft = usualError(left, figures->leftSquares, figures->count, job);
    const std::optional<double> ofRight = usualError(right, figures->rightSquares, figures->count, job);
    if (!ofLeft && !ofRight) {
        return;
    }
    // Calibration trades some weight error for accuracy, so only twice the usual is too much. Unrelated values lie
    // at least 1 apart, whatever the scheme.
    constexpr double neverUsual = 0.9;
    result.usualError = std::hypot(ofLeft.value_or(0), ofRight.value_or(0));
    const bool isUsual =
        figures->notFinite == 0 && figures->relativeL2() <= std::min(2 * result.usualError, neverUsual);
    result.quantizationError = isUsual ? QuantizationError::Usual : QuantizationError::Excessive;
    result.explanation +=
        fmt::format("{}An error of {} is {} the {} or so that {} should give.", result.explanation.empty() ? "" : " ",
                    formatShare(figures->relativeL2()), isUsual ? "in line with" : "well above",
                    formatShare(result.usualError), schemeOf(ofLeft > ofRight ? left : right));
    if (!isUsual && (rescalesChannels(left) || rescalesChannels(right))) {
        result.explanation += " AWQ also moves factors between neighbouring layers, which can account for it.";
    }
}

} // namespace wscope
