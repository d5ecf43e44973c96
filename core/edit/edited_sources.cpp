#include "core/edit/edited_sources.h"

#include "core/base/numbers.h"
#include "core/base/scratch.h"
#include "core/base/text.h"
#include "core/edit/operations.h"
#include "core/kernels/cast.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fmt/format.h>

namespace wscope {
namespace {

void repeat(const Element& element, std::span<std::byte> out)
{
    for (std::size_t at = 0; at < out.size(); at += element.size()) {
        std::memcpy(&out[at], element.data(), element.size());
    }
}

struct Patch {
    Shape start;
    Shape sizes;
    Element element;
    ElementRange reach; // from its first element to its last
};

class PatchedSource final : public DerivedSource {
public:
    PatchedSource(const SourcePtr& source, std::vector<Patch> all)
        : DerivedSource(source->dtype(), source->shape(), source), patches(std::move(all))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        inner()->read(range, out);
        for (const Patch& patch : patches) {
            apply(patch, range, out);
        }
    }

    const std::vector<Patch> patches; // later ones win

private:
    void apply(const Patch& patch, ElementRange range, std::span<std::byte> out) const
    {
        const std::uint64_t width = shape().empty() ? 1 : shape().back();
        const std::uint64_t first = std::max(range.first, patch.reach.first);
        const std::uint64_t end = std::min(range.end(), patch.reach.end());
        for (std::uint64_t row = first / width; first < end && row * width < end; ++row) {
            const Shape index = indexOf(row * width, shape());
            bool inside = true;
            for (std::size_t axis = 0; axis + 1 < index.size(); ++axis) {
                inside = inside && index[axis] - patch.start[axis] < patch.sizes[axis];
            }
            const std::uint64_t rowStart = row * width + (index.empty() ? 0 : patch.start.back());
            const std::uint64_t from = std::max(first, rowStart);
            const std::uint64_t to = std::min(end, rowStart + (index.empty() ? 1 : patch.sizes.back()));
            if (inside && from < to) {
                repeat(patch.element,
                       out.subspan(byteCount(dtype(), from - range.first), byteCount(dtype(), to - from)));
            }
        }
    }
};

class PaddedSource final : public DerivedSource {
public:
    PaddedSource(const SourcePtr& source, const Shape& shape, std::size_t axis, Element element)
        : DerivedSource(source->dtype(), shape, source), m_element(std::move(element)),
          m_oldRun(source->shape()[axis] * rowMajorStrides(shape)[axis]),
          m_newRun(shape[axis] * rowMajorStrides(shape)[axis])
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        if (range.count == 0) {
            return;
        }
        // The old elements of a range are consecutive, so one read fetches them all.
        const auto oldBefore = [&](std::uint64_t at) {
            return at / m_newRun * m_oldRun + std::min(at % m_newRun, m_oldRun);
        };
        const ElementRange old{oldBefore(range.first), oldBefore(range.end()) - oldBefore(range.first)};
        const Scratch kept(byteCount(dtype(), old.count));
        if (old.count > 0) {
            inner()->read(old, kept.bytes());
        }
        for (std::uint64_t at = range.first; at < range.end();) {
            const bool isOld = at % m_newRun < m_oldRun;
            const std::uint64_t count = std::min(range.end() - at, (isOld ? m_oldRun : m_newRun) - at % m_newRun);
            const std::span<std::byte> run =
                out.subspan(byteCount(dtype(), at - range.first), byteCount(dtype(), count));
            if (isOld) {
                std::memcpy(run.data(), kept.data() + byteCount(dtype(), oldBefore(at) - old.first), run.size());
            } else {
                repeat(m_element, run);
            }
            at += count;
        }
    }

    std::vector<Placement> placements() const override { return {}; }

private:
    Element m_element;
    std::uint64_t m_oldRun;
    std::uint64_t m_newRun;
};

class UntiedSource final : public DerivedSource {
public:
    explicit UntiedSource(const SourcePtr& source) : DerivedSource(source->dtype(), source->shape(), source) {}

    void read(ElementRange range, std::span<std::byte> out) const override { inner()->read(range, out); }
    std::optional<Extent> extent() const override { return inner()->extent(); }
};

class OverflowNamingSource final : public DerivedSource {
public:
    OverflowNamingSource(const SourcePtr& source, std::string key)
        : DerivedSource(source->dtype(), source->shape(), source), m_key(std::move(key))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        try {
            inner()->read(range, out);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Overflow || !error.where().empty()) {
                throw;
            }
            throw Error(error.kind(), m_key, error.cause(), error.remedy());
        }
    }

private:
    std::string m_key;
};

class ProductSource final : public TensorSource {
public:
    ProductSource(Shape shape, SourcePtr left, SourcePtr right, float factor)
        : TensorSource(DType::Float32, std::move(shape)), m_left(std::move(left)), m_right(std::move(right)),
          m_factor(factor)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        if (range.count == 0) {
            return;
        }
        const std::uint64_t depth = m_left->shape()[1];
        const std::uint64_t width = m_right->shape()[1];
        const std::uint64_t pitch = (width + lanes - 1) / lanes * lanes;
        const std::uint64_t firstRow = range.first / width;
        const std::uint64_t rows = (range.end() - 1) / width + 1 - firstRow;
        std::vector<float> left(rows * depth);
        std::vector<float> right(pitch);
        std::vector<float> sums(rows * pitch);
        m_left->read({firstRow * depth, left.size()}, std::as_writable_bytes(std::span(left)));
        for (std::uint64_t k = 0; k < depth; ++k) {
            m_right->read({k * width, width}, std::as_writable_bytes(std::span(right).first(width)));
            for (std::uint64_t row = 0; row < rows; ++row) {
                addMultiple(&sums[row * pitch], right.data(), left[row * depth + k], pitch);
            }
        }
        std::uint64_t column = range.first % width;
        const float* row = sums.data();
        for (std::size_t at = 0; at < out.size(); at += sizeof(float)) {
            const float value = row[column] * m_factor;
            std::memcpy(&out[at], &value, sizeof value);
            if (++column == width) {
                column = 0;
                row += pitch;
            }
        }
    }

    /// Each read goes through all of the right matrix, so it should serve many rows.
    ReadHint readHint() const override { return {.chunkElements = 1 << 19}; }

private:
    static constexpr std::uint64_t lanes = 16;

    static void addMultiple(float* __restrict sums, const float* __restrict values, float multiple, std::uint64_t count)
    {
        for (std::uint64_t first = 0; first < count; first += lanes) {
            for (std::uint64_t i = 0; i < lanes; ++i) { // A fixed count lets the compiler use vectors.
                sums[first + i] += multiple * values[first + i];
            }
        }
    }

    SourcePtr m_left;
    SourcePtr m_right;
    float m_factor;
};

std::optional<double> numberOrTruth(const std::string& text)
{
    if (text == "true" || text == "false") {
        return text == "true" ? 1.0 : 0.0;
    }
    return parseNumber(text);
}

template <typename T>
bool castInto(Element& element, DType dtype, DType from, T value)
{
    return cast(from, reinterpret_cast<const std::byte*>(&value), dtype, element.data(), 1) == 0;
}

} // namespace

SourcePtr patchedSource(const SourcePtr& source, Shape start, Shape sizes, Element element)
{
    if (elementCount(sizes) == 0) {
        return source;
    }
    Shape last = start;
    for (std::size_t axis = 0; axis < last.size(); ++axis) {
        last[axis] += sizes[axis] - 1;
    }
    const std::uint64_t first = elementAt(start, source->shape());
    // Joining an earlier patch keeps reads flat, however many cells were typed in.
    const auto* earlier = dynamic_cast<const PatchedSource*>(source.get());
    std::vector<Patch> patches = earlier != nullptr ? earlier->patches : std::vector<Patch>();
    patches.push_back({std::move(start),
                       std::move(sizes),
                       std::move(element),
                       {first, elementAt(last, source->shape()) - first + 1}});
    return std::make_shared<PatchedSource>(earlier != nullptr ? earlier->inner() : source, std::move(patches));
}

ElementRange rangeThatMayDiffer(const SourcePtr& before, const SourcePtr& after)
{
    const auto* patched = dynamic_cast<const PatchedSource*>(after.get());
    const auto* earlier = dynamic_cast<const PatchedSource*>(before.get());
    const SourcePtr& base = earlier != nullptr ? earlier->inner() : before;
    const std::size_t earlierPatches = earlier != nullptr ? earlier->patches.size() : 0;
    if (patched != nullptr && patched->inner() == base && patched->patches.size() == earlierPatches + 1) {
        return patched->patches.back().reach;
    }
    return {0, after->elements()};
}

SourcePtr namingOverflows(const SourcePtr& source, std::string key)
{
    return std::make_shared<OverflowNamingSource>(source, std::move(key));
}

SourcePtr paddedSource(const SourcePtr& source, std::size_t axis, std::uint64_t size, Element element)
{
    Shape shape = source->shape();
    shape[axis] = size;
    return std::make_shared<PaddedSource>(source, shape, axis, std::move(element));
}

SourcePtr untiedSource(const SourcePtr& source)
{
    return std::make_shared<UntiedSource>(source);
}

SourcePtr productSource(Shape shape, SourcePtr left, SourcePtr right, float factor)
{
    return std::make_shared<ProductSource>(std::move(shape), std::move(left), std::move(right), factor);
}

Element elementOf(DType dtype, std::string_view number)
{
    const std::string text = toLower(trim(number));
    const std::optional<double> real = numberOrTruth(text);
    if (!real) {
        operations::refuse(fmt::format("'{}' is not a number", number), "write it as in 0.25, -3, 1e-8, nan or inf");
    }
    Element element(itemSize(dtype));
    std::uint64_t large = 0;
    bool fits = false;
    if (const auto whole = parseInteger(text); whole && !isFloat(dtype)) {
        fits = castInto(element, dtype, DType::Int64, *whole);
    } else if (dtype == DType::UInt64 && isDigits(text)) {
        fits = std::from_chars(text.data(), text.data() + text.size(), large).ec == std::errc() &&
               castInto(element, dtype, dtype, large);
    } else {
        fits = (isFloat(dtype) || *real == std::trunc(*real)) && castInto(element, dtype, DType::Float64, *real);
    }
    const NumericRange range = rangeOf(dtype);
    if (!fits || (dtype == DType::Bool && *real != 0 && *real != 1) || (dtype == DType::Float8E8M0 && *real <= 0)) {
        operations::refuse(fmt::format("{} does not fit in {}, which holds {}numbers from {} to {}", text,
                                       nameOf(dtype), isFloat(dtype) ? "" : "whole ", formatNumber(range.lowest, 10),
                                       formatNumber(range.largest, 10)),
                           "choose another value, or change the tensor's dtype first");
    }
    return element;
}

} // namespace wscope
