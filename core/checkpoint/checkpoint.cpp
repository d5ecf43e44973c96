#include "core/checkpoint/checkpoint.h"

#include <algorithm>
#include <filesystem>

namespace wscope {
namespace {

template <typename T>
const T* findBy(const std::vector<T>& items, std::string T::* field, std::string_view name)
{
    const auto found = std::ranges::find(items, name, field);
    return found == items.end() ? nullptr : &*found;
}

} // namespace

std::string_view nameOf(Severity severity)
{
    constexpr std::array names{"note", "warning", "error"};
    return names[static_cast<std::size_t>(severity)];
}

bool CheckpointFile::liesAt(const std::string& path) const
{
    std::error_code error;
    return bytes && std::filesystem::equivalent(bytes->name(), path, error);
}

const Tensor* Checkpoint::findTensor(std::string_view key) const
{
    return findBy(tensors, &Tensor::key, key);
}

const PlainValue* Checkpoint::findValue(std::string_view key) const
{
    return findBy(values, &PlainValue::key, key);
}

const CheckpointFile* Checkpoint::findFile(std::string_view name) const
{
    return findBy(files, &CheckpointFile::name, name);
}

TensorIndex::TensorIndex(const Checkpoint& checkpoint)
{
    m_positions.reserve(checkpoint.tensors.size());
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        m_positions.emplace(checkpoint.tensors[i].key, i);
    }
}

std::optional<std::size_t> TensorIndex::find(std::string_view key) const
{
    const auto found = m_positions.find(key);
    return found == m_positions.end() ? std::nullopt : std::optional(found->second);
}

void checkUnchanged(const Checkpoint& checkpoint)
{
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.bytes && file.role != FileRole::Side) {
            file.bytes->checkUnchanged();
        }
    }
}

} // namespace wscope
