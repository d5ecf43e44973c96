#include "tests/core/test_tensors.h"

#include "core/kernels/cast.h"

#include <random>

namespace wscope::test_tensors {

std::vector<double> noise(std::size_t count, unsigned seed)
{
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return normal(random); });
    return values;
}

SourcePtr sourceOf(DType dtype, Shape shape, const std::vector<double>& values)
{
    std::string bytes(byteCount(dtype, values.size()), '\0');
    cast(DType::Float64, std::as_bytes(std::span(values)).data(), dtype, reinterpret_cast<std::byte*>(bytes.data()),
         values.size());
    return denseSource(dtype, std::move(shape), bytesInMemory("memory", std::move(bytes)));
}

SourcePtr noiseSource(DType dtype, const Shape& shape, unsigned seed)
{
    return sourceOf(dtype, shape, noise(elementCount(shape), seed));
}

Checkpoint checkpointOf(const std::vector<std::pair<std::string, SourcePtr>>& tensors)
{
    Checkpoint checkpoint{.location = "memory", .format = "safetensors", .abilities = {.hasTextMetadata = true}};
    for (const auto& [key, source] : tensors) {
        checkpoint.tensors.push_back(makeTensor(key, source));
    }
    return checkpoint;
}

CheckpointPtr shared(Checkpoint checkpoint)
{
    return std::make_shared<const Checkpoint>(std::move(checkpoint));
}

std::vector<std::string> keysOf(const Checkpoint& checkpoint)
{
    std::vector<std::string> keys;
    std::ranges::transform(checkpoint.tensors, std::back_inserter(keys), &Tensor::key);
    return keys;
}

} // namespace wscope::test_tensors
