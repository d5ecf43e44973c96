#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// How one tensor of a merge follows from its inputs, which are plain and of one shape.
class Arithmetic {
public:
    struct Sum {
        std::vector<double> weights;
        double divisor = 1;
    };

    explicit Arithmetic(std::vector<SourcePtr> sources) : inputs(std::move(sources)) {}
    virtual ~Arithmetic() = default;

    /// Null unless the result is a weighted sum of the inputs. The first call may read them whole.
    virtual const Sum* sum() const { return nullptr; }
    /// Gives the elements from `first` on, from those of each input. By default it works out sum().
    virtual void combine(std::span<const double* const> values, std::uint64_t first, std::span<double> out) const;

    const std::vector<SourcePtr> inputs;
};

std::shared_ptr<const Arithmetic> sumOf(std::vector<SourcePtr> inputs, std::vector<double> weights, double divisor);

/// Goes `share` of the way along the arc from the first input to the second.
std::shared_ptr<const Arithmetic> slerpOf(std::vector<SourcePtr> inputs, double share);

/// The first input is the base. Each change from it keeps its largest elements, a weighted vote gives each element a
/// sign, and the changes of that sign are added.
std::shared_ptr<const Arithmetic> tiesOf(std::vector<SourcePtr> inputs, std::vector<double> weights, double density,
                                         bool normalizes);

/// Reading a result that does not fit `dtype` throws an error that names `key`.
SourcePtr mergedSource(DType dtype, std::shared_ptr<const Arithmetic> arithmetic, std::string key);

} // namespace wscope
