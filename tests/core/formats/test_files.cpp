#include "tests/core/formats/test_files.h"

#include "core/io/endian.h"
#include "core/io/location.h"
#include "core/tensor/derived_sources.h"

#include <cstdlib>
#include <fstream>
#include <zlib.h>

namespace wscope::test_files {

namespace fs = std::filesystem;

Sandbox::Sandbox()
{
    std::string pattern = (fs::temp_directory_path() / "weightscope-test-XXXXXX").string();
    m_root = mkdtemp(pattern.data());
}

Sandbox::~Sandbox()
{
    std::error_code ignored;
    fs::remove_all(m_root, ignored);
}

std::string Sandbox::path(std::string_view name) const
{
    return joinLocation(m_root.string(), name);
}

std::string Sandbox::write(std::string_view name, std::string_view content) const
{
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
}

std::string Sandbox::copyCase(std::string_view name, std::string_view open) const
{
    fs::copy(corpusPath(name), m_root, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    fs::remove(path("expected.json"));
    return path(open);
}

std::string Sandbox::write(std::string_view name, const Layout& layout) const
{
    for (const FileLayout& file : layout.files) {
        std::string content = file.copyOf ? readString(*file.copyOf, 0, file.size) : std::string(file.size, '\0');
        for (const Literal& literal : file.literals) {
            content.replace(literal.offset, literal.bytes.size(), literal.bytes);
        }
        for (const TensorSlot& slot : file.slots) {
            const std::string elements = bytesOf(*slot.source);
            content.replace(slot.offset, elements.size(), elements);
            std::string crc;
            appendLittle<std::uint32_t>(
                crc, crc32_z(slot.crcSeed, reinterpret_cast<const Bytef*>(elements.data()), elements.size()));
            for (const std::uint64_t place : slot.crcOffsets) {
                content.replace(place, crc.size(), crc);
            }
        }
        EXPECT_EQ(content.size(), file.size) << file.name;
        write(joinLocation(name, file.name), content);
    }
    return path(name);
}

std::string corpusPath(std::string_view relative)
{
    return joinLocation("tests/fixtures/corpus", relative);
}

std::string contentOf(const std::string& path)
{
    const ByteSourcePtr file = openBytes(path);
    return readString(*file, 0, file->size());
}

std::string bytesOf(const TensorSource& source)
{
    std::string bytes(source.bytes(), '\0');
    source.read({0, source.elements()}, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

std::vector<double> numbersOf(const SourcePtr& source)
{
    std::vector<double> numbers(source->elements());
    castSource(source, DType::Float64)->read({0, numbers.size()}, std::as_writable_bytes(std::span(numbers)));
    return numbers;
}

SourcePtr floatSource(Shape shape, const std::vector<float>& values)
{
    std::string bytes;
    for (const float value : values) {
        appendLittle<float>(bytes, value);
    }
    bytes.resize(elementCount(shape) * sizeof(float));
    return denseSource(DType::Float32, std::move(shape), bytesInMemory("memory", std::move(bytes)));
}

Tensor nestedTensor(std::initializer_list<std::string_view> path, Shape shape)
{
    Tensor tensor = makeTensor({}, floatSource(std::move(shape)));
    for (const std::string_view part : path) {
        appendStep(tensor.key, tensor.nesting, StepKind::TextKey, part);
    }
    return tensor;
}

std::string safetensorsFile(std::string_view header, std::size_t dataBytes)
{
    std::string file;
    appendLittle<std::uint64_t>(file, header.size());
    return file.append(header).append(dataBytes, '\1');
}

const Finding* findingOf(const Checkpoint& checkpoint, std::string_view check)
{
    const auto found = std::ranges::find(checkpoint.findings, check, &Finding::check);
    return found == checkpoint.findings.end() ? nullptr : &*found;
}

void expectError(const std::function<void()>& step, ErrorKind kind, std::string_view words)
{
    try {
        step();
        ADD_FAILURE() << "no error, where one should mention: " << words;
    } catch (const Error& error) {
        EXPECT_EQ(error.kind(), kind) << error.what();
        EXPECT_THAT(error.what(), testing::HasSubstr(std::string(words)));
    }
}

void CountingBytes::read(std::uint64_t offset, std::span<std::byte> out) const
{
    ++reads;
    bytes += out.size();
    m_inner->read(offset, out);
}

} // namespace wscope::test_files
