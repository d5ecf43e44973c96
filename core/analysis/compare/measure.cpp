#include "core/analysis/compare/measure.h"

#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/tensor/reduce.h"

#include <cstring>

namespace wscope {
namespace {

bool castsTo(DType from, const std::byte* source, DType to, const std::byte* target, std::size_t count)
{
    const Scratch result(byteCount(to, count));
    // Bits settle it at once, except that NaNs and zeros have several spellings.
    return cast(from, source, to, result.data(), count) == 0 &&
           (std::memcmp(result.data(), target, byteCount(to, count)) == 0 ||
            differenceOf(to, result.data(), to, target, count).changed == 0);
}

} // namespace

Measured& Measured::operator+=(const Measured& other)
{
    difference += other.difference;
    leftIsCast = leftIsCast && other.leftIsCast;
    rightIsCast = rightIsCast && other.rightIsCast;
    return *this;
}

Measured measureDifference(const TensorSource& left, const TensorSource& right, const Tolerance& tolerance,
                           const Job& job)
{
    const DType leftType = left.dtype();
    const DType rightType = right.dtype();
    const ReadHint hint = combined(left.readHint(), right.readHint());
    constexpr std::uint64_t enoughToEvenOutRounding = 1 << 19;
    const bool isQuick = leftType == rightType && (leftType == DType::BFloat16 || leftType == DType::Float32) &&
                         !tolerance.isSet() && left.elements() >= enoughToEvenOutRounding;
    return reduceStretches<Measured>(left.elements(), hint, job, [&](ElementRange stretch) {
        Measured sum;
        forEachChunkOfBoth(left, right, stretch, job, [&](ElementRange chunk, const std::byte* a, const std::byte* b) {
            if (isQuick) {
                addQuickDifference(sum.difference, leftType, a, b, chunk.count);
                sum.leftIsCast = sum.rightIsCast = sum.difference.changed == 0;
                return;
            }
            const Difference difference = differenceOf(leftType, a, rightType, b, chunk.count, tolerance);
            sum.difference += difference;
            if (difference.changed > 0) {
                sum.leftIsCast = sum.leftIsCast && !holdsExactly(leftType, rightType) &&
                                 castsTo(rightType, b, leftType, a, chunk.count);
                sum.rightIsCast = sum.rightIsCast && !holdsExactly(rightType, leftType) &&
                                  castsTo(leftType, a, rightType, b, chunk.count);
            }
        });
        return sum;
    });
}

} // namespace wscope
