#pragma once

#include "core/base/job.h"
#include "core/tensor/tensor_source.h"

#include <functional>

namespace wscope {

struct SpectrumRequest {
    static constexpr std::size_t all = SIZE_MAX;

    std::size_t top = 16;
    std::uint64_t memoryBytes = 512'000'000;
};

/// The singular values of a tensor that is flattened after its first axis.
struct Spectrum {
    std::vector<double> values;  // the largest first
    double norm = 0;             // the root of the sum of all squares, which is also that of all singular values
    std::uint64_t fullCount = 0; // the shorter side, which is how many values there are

    /// The sum of squares over the largest value squared. Zeros have none.
    std::optional<double> stableRank() const;
    /// The share of the sum of squares that the first `count` values hold.
    double energyOf(std::size_t count) const;
    /// How many values hold 90% of the sum of squares, or nothing if those at hand hold less.
    std::optional<std::size_t> rank90() const;
    /// True if 90% of the sum of squares lies within an eighth of the values.
    bool isOfLowRank() const;
};

/// The best approximation of that rank is left × diag(values) × rightᵀ.
struct TruncatedSvd {
    Spectrum spectrum;
    std::vector<float> left;  // U: rows × values.size(), row by row
    std::vector<float> right; // V: columns × values.size(), row by row
};

bool hasSpectrum(const Shape& shape);
/// The length of the shorter side of such a tensor's matrix.
std::uint64_t fullRankOf(const Shape& shape);

/// Every value where that takes a second or so, and otherwise enough to tell the rank of an adapter.
SpectrumRequest quickRequestFor(const Shape& shape);

/// Throws ErrorKind::Invalid if the tensor holds a NaN or an infinity, and ErrorKind::TooLarge, saying what it would
/// need, if the request does not fit its memory. The job's progress advances by the tensor's bytes.
Spectrum spectrumOf(const SourcePtr& values, const SpectrumRequest& request, const Job& job = {});
/// The same with the vectors. Those of a value that is zero may be zeros.
TruncatedSvd truncatedSvdOf(const SourcePtr& values, const SpectrumRequest& request, const Job& job = {});

/// Throws the ErrorKind::TooLarge that spectrumOf would, with `key` as its place.
void requireSpectrumFits(const Shape& shape, const SpectrumRequest& request, const std::string& key);
/// Runs `work` for each position in `sources`, on as many at once as keeps their spectra within bounded memory.
void forEachSpectrum(std::span<const SourcePtr> sources, const SpectrumRequest& request, const Job& job,
                     const std::function<void(std::size_t)>& work);

/// "3 of its 64 singular values hold 90% of the energy, so the change is of low rank." `subject` is "the change".
std::string rankSentence(const Spectrum& spectrum, std::string_view subject);

} // namespace wscope
