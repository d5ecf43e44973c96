#include "core/edit/surgery/slices.h"

#include "core/edit/operations.h"
#include "core/kernels/cast.h"
#include "core/tensor/passes.h"
#include "core/training/parameters.h"

#include <cstring>
#include <fmt/format.h>
#include <map>
#include <mutex>
#include <ranges>

namespace wscope::operations {
namespace {

Shape resized(Shape shape, std::size_t axis, std::uint64_t size)
{
    shape[axis] = size;
    return shape;
}

class GatheredSource final : public DerivedSource {
public:
    GatheredSource(const SourcePtr& source, std::size_t axis, std::vector<std::uint64_t> indices)
        : DerivedSource(source->dtype(), resized(source->shape(), axis, indices.size()), source),
          m_run(rowMajorStrides(shape())[axis]), m_length(source->shape()[axis]), m_indices(std::move(indices))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        for (std::uint64_t at = range.first; at < range.end();) {
            const std::uint64_t slice = at / m_run;
            const std::uint64_t from = slice / m_indices.size() * m_length + m_indices[slice % m_indices.size()];
            const std::uint64_t count = std::min(range.end() - at, m_run - at % m_run);
            inner()->read({from * m_run + at % m_run, count},
                          out.subspan(byteCount(dtype(), at - range.first), byteCount(dtype(), count)));
            at += count;
        }
    }

    std::vector<Placement> placements() const override { return {}; }

private:
    std::uint64_t m_run; // of neighbouring elements in one slice
    std::uint64_t m_length;
    std::vector<std::uint64_t> m_indices;
};

/// The mean takes a pass over the weight, so the first read of a new slice finds it.
class MeanPaddedSource final : public DerivedSource {
public:
    MeanPaddedSource(const SourcePtr& source, std::size_t axis, std::uint64_t size)
        : DerivedSource(source->dtype(), resized(source->shape(), axis, size), source),
          m_run(rowMajorStrides(shape())[axis])
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const std::uint64_t oldEnd = std::clamp(inner()->elements(), range.first, range.end());
        if (oldEnd > range.first) {
            inner()->read({range.first, oldEnd - range.first}, out.first(byteCount(dtype(), oldEnd - range.first)));
        }
        for (std::uint64_t at = oldEnd; at < range.end();) {
            const std::uint64_t count = std::min(range.end() - at, m_run - at % m_run);
            std::memcpy(&out[byteCount(dtype(), at - range.first)], &mean()[byteCount(dtype(), at % m_run)],
                        byteCount(dtype(), count));
            at += count;
        }
    }

    std::vector<Placement> placements() const override { return {}; }

private:
    const std::vector<std::byte>& mean() const
    {
        const std::scoped_lock lock(m_mutex);
        if (m_mean.empty()) {
            std::vector<double> sums(m_run);
            std::size_t column = 0;
            forEachChunkAsDoubles(*inner(), {0, inner()->elements()}, Job::current().silent(),
                                  [&](std::uint64_t, std::span<const double> values) {
                                      for (const double value : values) {
                                          sums[column] += value;
                                          column = column + 1 == m_run ? 0 : column + 1;
                                      }
                                  });
            const std::uint64_t slices = inner()->elements() / m_run;
            for (double& sum : sums) {
                sum /= static_cast<double>(slices);
            }
            m_mean.resize(byteCount(dtype(), m_run));
            wscope::cast(DType::Float64, std::as_bytes(std::span(sums)).data(), dtype(), m_mean.data(), m_run);
        }
        return m_mean;
    }

    std::uint64_t m_run;
    mutable std::mutex m_mutex;
    mutable std::vector<std::byte> m_mean;
};

} // namespace

SourcePtr gatheredSource(const SourcePtr& source, std::size_t axis, std::vector<std::uint64_t> indices)
{
    return std::make_shared<GatheredSource>(source, axis, std::move(indices));
}

SourcePtr meanPaddedSource(const SourcePtr& source, std::size_t axis, std::uint64_t size)
{
    return std::make_shared<MeanPaddedSource>(source, axis, size);
}

std::size_t editSlices(Checkpoint& checkpoint, const AxisChooser& axisOf, const SliceEdit& edited)
{
    const ParameterLinks links = linkParameters(checkpoint);
    const std::vector<Tensor>& tensors = checkpoint.tensors;
    std::map<std::size_t, std::size_t> axes;
    std::map<std::uint32_t, std::size_t> owners;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const bool isWeight = links.parts[i] == Part::Weight || links.parts[i] == Part::Master;
        if (const std::optional<std::size_t> axis = isWeight ? axisOf(tensors[i]) : std::nullopt) {
            axes.emplace(i, *axis);
            if (links.parameterOf[i]) {
                owners.emplace(*links.parameterOf[i], i);
            }
        }
    }
    const std::size_t weights = axes.size();
    if (weights > 0 && links.unlinkedStates > 0) {
        refuse("it is not certain which weights some of the optimizer's state belongs to, so it cannot follow them",
               "delete the optimizer's state first");
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const auto owner = links.parameterOf[i] ? owners.find(*links.parameterOf[i]) : owners.end();
        if (owner == owners.end() || links.parts[i] == Part::Other) {
            continue;
        }
        if (tensors[i].shape() != tensors[owner->second].shape()) {
            refuse(fmt::format("the optimizer's '{}' is not of the shape of '{}', and cannot follow it", tensors[i].key,
                               tensors[owner->second].key),
                   "delete that parameter's optimizer state first");
        }
        axes.emplace(i, axes.at(owner->second));
    }
    std::vector<std::size_t> chosen;
    std::ranges::copy(axes | std::views::keys, std::back_inserter(chosen));
    replaceSources(checkpoint, chosen, [&](const Tensor& tensor) {
        const auto position = static_cast<std::size_t>(&tensor - tensors.data());
        return edited(tensor, axes.at(position), links.parts[position] == Part::Moment);
    });
    return weights;
}

} // namespace wscope::operations
