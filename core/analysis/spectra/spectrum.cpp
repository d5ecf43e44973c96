#include "core/analysis/spectra/spectrum.h"

#include "core/analysis/spectra/lanczos.h"
#include "core/base/numbers.h"
#include "core/kernels/eigenvalues.h"
#include "core/kernels/moments.h"
#include "core/tensor/mapped_source.h"
#include "core/tensor/reduce.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>

namespace wscope {
namespace {

using namespace spectra;

/// How a spectrum is found, which follows from the shape and the request alone.
struct Method {
    std::size_t count = 0;
    bool usesGram = false;
    bool transposes = false;
    std::uint64_t bytes = 0;
};

Method methodFor(const Shape& shape, const SpectrumRequest& request, bool withVectors)
{
    const std::uint64_t rows = shape.front();
    const std::uint64_t columns = elementCount(shape) / rows;
    const std::uint64_t shorter = std::min(rows, columns);
    Method method{.count = std::min<std::size_t>(request.top, shorter)};
    // One pass for the Gram matrix of a short side costs less than the several passes of Lanczos.
    constexpr std::uint64_t shortSide = 128;
    method.usesGram = shorter <= std::max<std::uint64_t>(shortSide, 8 * method.count);
    // Reading by columns is slow, so Lanczos does it only where vectors as long as a row would be too large.
    constexpr std::uint64_t longRow = 1 << 16;
    method.transposes = columns > rows && (method.usesGram || columns > longRow);
    // The solver works on its own copy of the Gram matrix, and its vectors are a third.
    method.bytes = method.usesGram ? (withVectors ? 3 : 2) * shorter * shorter * sizeof(double)
                                   : lanczosBytes(method.transposes ? rows : columns, method.count);
    return method;
}

void requireFit(const Method& method, const SpectrumRequest& request, const std::string& key)
{
    if (method.bytes > request.memoryBytes) {
        throw Error(ErrorKind::TooLarge, key,
                    fmt::format("finding {} would need {} of memory, and the budget is {}",
                                countOf(method.count, "singular value"), formatBytes(method.bytes),
                                formatBytes(request.memoryBytes)),
                    "ask for fewer, or raise the budget with wscope spectrum --memory");
    }
}

double normOf(const TensorSource& source, const Job& job)
{
    const auto moments = reduceStretches<Moments>(source.elements(), source.readHint(), job, [&](ElementRange stretch) {
        Moments sum;
        forEachChunk(source, stretch, job, [&](ElementRange chunk, const std::byte* data) {
            sum += momentsOf(source.dtype(), data, chunk.count);
        });
        return sum;
    });
    if (moments.nan + moments.inf > 0) {
        throw Error(ErrorKind::Invalid, "", "it holds NaN or Inf, so it has no singular values");
    }
    return moments.norm();
}

SourcePtr dividedBy(const SourcePtr& source, double divisor)
{
    return mappedSource(DType::Float64, source, nullptr, [divisor](std::span<double> values, std::span<const double>) {
        for (double& value : values) {
            value /= divisor;
        }
    });
}

Leading leadingByGram(const StreamedMatrix& matrix, std::size_t count, bool withVectors, const Job& job)
{
    const Dense<double> gram = matrix.gram(job);
    Eigensystem system = eigensystemOf(gram.values.data(), gram.rows, gram.width, withVectors);
    system.values.resize(count);
    Leading leading{std::move(system.values), Dense<float>(withVectors ? gram.rows : 0, count)};
    for (std::size_t row = 0; row < leading.vectors.rows; ++row) {
        std::copy_n(&system.vectors[row * gram.rows], count, &leading.vectors.at(row, 0));
    }
    return leading;
}

/// Drops the padding, and multiplies each column by its factor.
std::vector<float> scaledColumns(const Dense<float>& matrix, const std::vector<double>& factors)
{
    std::vector<float> out(matrix.rows * factors.size());
    for (std::size_t i = 0; i < out.size(); ++i) {
        const std::size_t column = i % factors.size();
        out[i] = static_cast<float>(matrix.at(i / factors.size(), column) * factors[column]);
    }
    return out;
}

TruncatedSvd decompose(const SourcePtr& values, const SpectrumRequest& request, bool withVectors, const Job& job)
{
    const Method method = methodFor(values->shape(), request, withVectors);
    requireFit(method, request, "");
    TruncatedSvd svd{{std::vector<double>(method.count), normOf(*values, job), fullRankOf(values->shape())}};
    const double norm = svd.spectrum.norm;
    if (norm == 0) {
        svd.left.resize(withVectors ? values->shape().front() * method.count : 0);
        svd.right.resize(withVectors ? values->elements() / values->shape().front() * method.count : 0);
        return svd;
    }
    // The squares of very large or very small values would leave the range of float32.
    const double unit = norm > 1e-6 && norm < 1e6 ? 1 : norm;
    const StreamedMatrix matrix(unit == 1 ? values : dividedBy(values, unit), method.transposes);
    const Leading leading =
        (method.usesGram ? leadingByGram : leadingByLanczos)(matrix, method.count, withVectors, job.silent());
    std::vector<double> inverses(method.count);
    for (std::size_t i = 0; i < method.count; ++i) {
        const double value = std::sqrt(std::max(0.0, leading.squares[i]));
        svd.spectrum.values[i] = value * unit;
        inverses[i] = value * unit > 1e-6 * svd.spectrum.values.front() ? 1 / value : 0;
    }
    if (withVectors) {
        svd.left = scaledColumns(matrix.times(leading.vectors, job.silent()), inverses);
        svd.right = scaledColumns(leading.vectors, std::vector(method.count, 1.0));
        if (method.transposes) {
            std::swap(svd.left, svd.right);
        }
    }
    return svd;
}

} // namespace

std::optional<double> Spectrum::stableRank() const
{
    return norm > 0 ? std::optional(std::max(1.0, std::pow(norm / values.front(), 2))) : std::nullopt;
}

double Spectrum::energyOf(std::size_t count) const
{
    double share = 0;
    for (std::size_t i = 0; i < std::min(count, values.size()) && norm > 0; ++i) {
        share += std::pow(values[i] / norm, 2);
    }
    return std::min(share, 1.0);
}

std::optional<std::size_t> Spectrum::rank90() const
{
    if (norm == 0) {
        return 0;
    }
    double share = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        share += std::pow(values[i] / norm, 2);
        if (share >= 0.9) {
            return i + 1;
        }
    }
    return std::nullopt;
}

bool Spectrum::isOfLowRank() const
{
    return 8 * rank90().value_or(fullCount) <= fullCount;
}

bool hasSpectrum(const Shape& shape)
{
    return shape.size() >= 2 && elementCount(shape) > 0;
}

std::uint64_t fullRankOf(const Shape& shape)
{
    return std::min(shape.front(), elementCount(shape) / shape.front());
}

SpectrumRequest quickRequestFor(const Shape& shape)
{
    constexpr std::uint64_t longestQuickSide = 1024;
    return {.top = fullRankOf(shape) <= longestQuickSide ? SpectrumRequest::all : 64};
}

Spectrum spectrumOf(const SourcePtr& values, const SpectrumRequest& request, const Job& job)
{
    return decompose(values, request, false, job).spectrum;
}

TruncatedSvd truncatedSvdOf(const SourcePtr& values, const SpectrumRequest& request, const Job& job)
{
    return decompose(values, request, true, job);
}

void requireSpectrumFits(const Shape& shape, const SpectrumRequest& request, const std::string& key)
{
    requireFit(methodFor(shape, request, false), request, key);
}

void forEachSpectrum(std::span<const SourcePtr> sources, const SpectrumRequest& request, const Job& job,
                     const std::function<void(std::size_t)>& work)
{
    std::uint64_t largest = 1;
    std::uint64_t bytes = 0;
    for (const SourcePtr& source : sources) {
        largest = std::max(largest, methodFor(source->shape(), request, false).bytes);
        bytes += source->bytes();
    }
    job.beginStage("Finding singular values", bytes);
    // Threads that get no matrix of their own help with the passes over the others.
    constexpr std::uint64_t sharedBytes = 128'000'000;
    const std::uint64_t lanes = std::min(sharedBytes, request.memoryBytes) / largest;
    std::atomic<std::size_t> next = 0;
    parallelFor(std::clamp<std::size_t>(lanes, 1, threadCount()), job, [&](std::size_t /*lane*/) {
        for (std::size_t i = next++; i < sources.size(); i = next++) {
            work(i);
        }
    });
}

std::string rankSentence(const Spectrum& spectrum, std::string_view subject)
{
    if (spectrum.norm == 0) {
        return fmt::format("All of {} is zero.", subject);
    }
    if (const std::optional<std::size_t> rank = spectrum.rank90()) {
        return fmt::format("{} of {} singular values {} 90% of the energy, so {} is {}of low rank.",
                           formatInteger(*rank), formatInteger(spectrum.fullCount), *rank == 1 ? "holds" : "hold",
                           subject, spectrum.isOfLowRank() ? "" : "not ");
    }
    return fmt::format("The largest {} of {} singular values hold only {} of the energy of {}.", spectrum.values.size(),
                       formatInteger(spectrum.fullCount), formatShare(spectrum.energyOf(spectrum.values.size())),
                       subject);
}

} // namespace wscope
