#include "tests/ui/driver/files.h"

#include "core/base/json.h"
#include "core/tensor/derived_sources.h"
#include "ui/base/sample_run.h"

#include <QFile>
#include <filesystem>
#include <fmt/format.h>
#include <fstream>

namespace wscope::ui::test {

void writeSafetensors(const std::string& path, const std::vector<Floats>& tensors)
{
    std::string header;
    std::vector<std::uint64_t> offsets{0};
    for (const Floats& tensor : tensors) {
        const std::uint64_t begin = offsets.back();
        offsets.push_back(begin + sizeof(float) * elementCount(tensor.shape));
        header += header.empty() ? "{" : ",";
        appendJsonText(header, tensor.key);
        header += fmt::format(R"(:{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})", formatIndex(tensor.shape),
                              begin, offsets.back());
    }
    header += "}";
    const std::uint64_t length = header.size();
    const std::uint64_t start = sizeof(length) + length;
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(&length), sizeof(length));
    file << header;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (const std::vector<float>& values = tensors[i].values; !values.empty()) {
            file.seekp(static_cast<std::streamoff>(start + offsets[i]));
            file.write(reinterpret_cast<const char*>(values.data()),
                       static_cast<std::streamsize>(sizeof(float) * values.size()));
        }
    }
    file.close();
    std::filesystem::resize_file(path, start + offsets.back());
}

QByteArray contentOf(const std::string& path)
{
    QFile file(QString::fromStdString(path));
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

std::vector<double> valuesOf(const Checkpoint& checkpoint, std::string_view key)
{
    const Tensor* tensor = checkpoint.findTensor(key);
    if (tensor == nullptr) {
        throw std::runtime_error("no tensor called " + std::string(key));
    }
    std::vector<double> values(tensor->values->elements());
    castSource(tensor->values, DType::Float64)->read({0, values.size()}, std::as_writable_bytes(std::span(values)));
    return values;
}

std::string sampleStep(int step)
{
    return fmt::format("{}/step-{}", unpackSampleRun(), step);
}

} // namespace wscope::ui::test
