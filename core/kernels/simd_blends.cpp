#include "core/kernels/simd_blends.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_blends.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle): Highway includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Takes whole vectors from `at` on, and moves it past them.
template <typename Tag>
HWY_INLINE bool blendVectors(Tag tag, std::span<const float* const> inputs, const double* weights, double divisor,
                             float* out, std::size_t& at, std::size_t count)
{
    const hn::Rebind<float, Tag> narrow;
    auto largest = hn::Zero(tag);
    auto poison = hn::Zero(tag); // It becomes NaN with the first result that is not finite.
    for (; at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
        auto sum = hn::Mul(hn::Set(tag, weights[0]), hn::PromoteTo(tag, hn::LoadU(narrow, inputs[0] + at)));
        for (std::size_t k = 1; k < inputs.size(); ++k) {
            sum =
                hn::Add(sum, hn::Mul(hn::Set(tag, weights[k]), hn::PromoteTo(tag, hn::LoadU(narrow, inputs[k] + at))));
        }
        sum = hn::Div(sum, hn::Set(tag, divisor));
        largest = hn::Max(largest, hn::Abs(sum));
        poison = hn::Add(poison, hn::Sub(sum, sum));
        hn::StoreU(hn::DemoteTo(narrow, sum), narrow, out + at);
    }
    return hn::AllTrue(tag, hn::Lt(hn::Add(largest, poison), hn::Set(tag, double{hwy::HighestValue<float>()})));
}

bool blend(std::span<const float* const> inputs, const double* weights, double divisor, float* out, std::size_t count)
{
    std::size_t at = 0;
    const bool isFinite = blendVectors(hn::ScalableTag<double>(), inputs, weights, divisor, out, at, count);
    return blendVectors(hn::CappedTag<double, 1>(), inputs, weights, divisor, out, at, count) && isFinite;
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(blend);

bool weightedSum(std::span<const float* const> inputs, const double* weights, double divisor, float* out,
                 std::size_t count)
{
    return HWY_DYNAMIC_DISPATCH(blend)(inputs, weights, divisor, out, count);
}

} // namespace wscope::simd
#endif
