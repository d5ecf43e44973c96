#include "core/analysis/audit/peers.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

/// The lower median of those that are above zero; zero if none is.
double medianOf(std::vector<double> values)
{
    std::erase_if(values, [](double value) { return !(value > 0); });
    if (values.empty()) {
        return 0;
    }
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// A matrix's size by two measures. One outlier moves the first, and many dead rows the second.
struct Scale {
    double rms = 0;
    double typicalPeak = 0;
};

Scale usualScaleOf(const Subject& subject, std::span<const std::size_t> tensors)
{
    std::vector<double> rms;
    std::vector<double> peaks;
    for (const std::size_t i : tensors) {
        rms.push_back(subject.stats[i]->rms());
        peaks.push_back(subject.stats[i]->rows.typicalPeak);
    }
    return {medianOf(std::move(rms)), medianOf(std::move(peaks))};
}

Finding scaleFinding(const Subject& subject, std::size_t tensor, std::string message)
{
    return lostValuesFinding(subject, tensor, std::move(message),
                             "A scale that was applied twice or not at all looks like this, and so does a step that "
                             "diverged. The model loads, and gives nonsense.");
}

std::string describeScale(const Subject& subject, std::size_t tensor, double usual, std::string_view standard)
{
    const double rms = subject.stats[tensor]->rms();
    return fmt::format(
        "{} is {} times {} than {}: its RMS is {}, and theirs {}.", subject.keyOf(tensor),
        formatInteger(static_cast<std::uint64_t>(std::min(1e18, std::round(std::max(rms / usual, usual / rms))))),
        rms > usual ? "larger" : "smaller", standard, formatNumber(rms, 3), formatNumber(usual, 3));
}

/// Healthy layers differ in size by degrees, so a fault must also stand apart from the nearest of its peers.
void findAmongPeers(const Subject& subject, std::vector<std::size_t> role, std::map<std::size_t, Finding>& found)
{
    // What starts at zero grows at its own pace in each layer, and may stay small.
    const bool startsAtZero = mayStartAtZero(subject.keyOf(role.front()));
    const double tooLarge = startsAtZero ? 300 : 40;
    constexpr double tooSmall = 60;
    constexpr double gap = 10;
    const auto rmsOf = [&](std::size_t i) { return subject.stats[i]->rms(); };
    const Scale usual = usualScaleOf(subject, role);
    std::ranges::sort(role, {}, rmsOf);
    const std::size_t middle = (role.size() - 1) / 2;
    const bool isVector = !isMatrix(subject.shapeOf(role.front()));
    bool isApart = false;
    for (std::size_t at = middle + 1; at < role.size(); ++at) {
        const Stats& stats = *subject.stats[role[at]];
        isApart |= stats.rms() > gap * rmsOf(role[at - 1]);
        // Norms have outlying channels, so for them it is the mean that must be large.
        const bool isBroad = isVector ? std::abs(stats.mean) > std::max(stats.std, tooLarge)
                                      : stats.rows.typicalPeak > tooLarge / 2 * usual.typicalPeak;
        if (isApart && isBroad && stats.rms() > tooLarge * usual.rms) {
            found[role[at]] = scaleFinding(subject, role[at], describeScale(subject, role[at], usual.rms, "its peers"));
        }
    }
    isApart = false;
    for (std::size_t at = middle; at-- > 0 && !isVector && !startsAtZero;) {
        isApart |= gap * rmsOf(role[at]) < rmsOf(role[at + 1]);
        if (isApart && tooSmall * rmsOf(role[at]) < usual.rms) {
            found[role[at]] = scaleFinding(subject, role[at], describeScale(subject, role[at], usual.rms, "its peers"));
        }
    }
}

/// Read as float16, the bits of ordinary bfloat16 weights all fall near -1 and 1, with a hole between them.
bool looksLikeBFloat16Bits(const Stats& stats)
{
    constexpr std::uint64_t enoughToTell = 256;
    const double reach = stats.largestMagnitude() / stats.rms();
    const bool mayBeSigns =
        stats.min < 0 && stats.max > 0 && stats.rms() > 0.6 && stats.rms() < 2.5 && reach > 1.03 && reach < 1.9;
    if (stats.count < enoughToTell || !mayBeSigns) {
        return false;
    }
    const Sketch& sketch = stats.sketch;
    const double width = (sketch.high - sketch.low) / Sketch::bins;
    double all = 0;
    double inHole = 0;
    std::size_t filled = 0;
    for (std::size_t bin = 0; bin < Sketch::bins; ++bin) {
        const double centre = sketch.low + (static_cast<double>(bin) + 0.5) * width;
        all += sketch.height(bin);
        inHole += std::abs(centre) < 0.3 ? sketch.height(bin) : 0;
        filled += sketch.levels[bin] > 0 ? 1 : 0;
    }
    return filled >= 10 && inHole / all < stats.zeroShare() + 0.02;
}

} // namespace

void oddScales(Subject& subject)
{
    std::vector<std::size_t> matrices;
    for (const std::vector<std::size_t>& role : subject.roles) {
        if (isMatrix(subject.shapeOf(role.front())) && !mayStartAtZero(subject.keyOf(role.front()))) {
            matrices.insert(matrices.end(), role.begin(), role.end());
        }
    }
    const Scale ofModel = usualScaleOf(subject, matrices);

    std::map<std::size_t, Finding> found;
    for (std::vector<std::size_t> role : subject.roles) {
        const std::string key = logicalKeyOf(subject.checkpoint.tensors[role.front()]);
        const KeyMeaning meaning = meaningOf(key);
        const bool isMatrixRole = isMatrix(subject.shapeOf(role.front()));
        std::erase_if(role, [&](std::size_t i) { return subject.explained[i] || !(subject.stats[i]->rms() > 0); });
        if (role.empty() ||
            (!isMatrixRole && (meaning.module != ModuleKind::Norm || meaning.leaf != LeafKind::Weight))) {
            continue;
        }
        if (role.size() > 2) {
            findAmongPeers(subject, role, found);
        }
        // With no peers, or when all of them share the fault, only the rest of the model is left to go by.
        constexpr double beyondAnyRole = 300;
        constexpr double largeInItself = 5;
        constexpr std::size_t enoughMatrices = 8;
        const bool isPlainWeight = isMatrixRole && !mayStartAtZero(key) && matrices.size() >= enoughMatrices &&
                                   meaning.leaf == LeafKind::Weight && meaning.module != ModuleKind::OtherEmbedding;
        for (const std::size_t i : role) {
            const Stats& stats = *subject.stats[i];
            if (found.contains(i)) {
                continue;
            }
            if (isPlainWeight && stats.rms() > std::max(largeInItself, beyondAnyRole * ofModel.rms) &&
                stats.rows.typicalPeak > beyondAnyRole / 2 * ofModel.typicalPeak) {
                found[i] =
                    scaleFinding(subject, i, describeScale(subject, i, ofModel.rms, "the model's other matrices"));
            } else if (meaning.isOfExperts && stats.rows.loudSlices.count > 0) {
                found[i] = scaleFinding(subject, i,
                                        fmt::format("In {}, expert {} is over 100 times larger than the others.",
                                                    subject.keyOf(i), stats.rows.loudSlices.first));
            }
        }
    }
    reportJoined(subject, found);
}

void mislabelledDTypes(Subject& subject)
{
    const std::vector<std::size_t> found = subject.tensorsWhere([&](std::size_t i) {
        return subject.isLearned(i) && !subject.explained[i] &&
               subject.checkpoint.tensors[i].values->dtype() == DType::Float16 && isMatrix(subject.shapeOf(i)) &&
               looksLikeBFloat16Bits(*subject.stats[i]);
    });
    if (!found.empty()) {
        const std::vector<std::string> keys = subject.keysOf(found);
        Finding finding = lostValuesFinding(
            subject, found.front(),
            fmt::format("The values of {} crowd around -1 and 1, as bfloat16 bits do when they are labelled float16.",
                        listOf(keys)),
            "A writer that passed the bits through NumPy gave them the wrong dtype. The model loads, and gives "
            "nonsense.");
        finding.keys = keys;
        finding.remedy = "Convert the original again, with a cast in place of a view, or take the tensors from it.";
        std::erase_if(finding.peers,
                      [&](const std::string& peer) { return std::ranges::find(keys, peer) != keys.end(); });
        subject.findings.push_back(std::move(finding));
    }
}

} // namespace wscope::checks
