#pragma once

#include "core/formats/opening/open.h"
#include "core/formats/writing/layout.h"

#include <filesystem>
#include <functional>
#include <gmock/gmock.h>

/// Helpers for the tests of readers and writers.
namespace wscope::test_files {

/// A folder that is removed with the test.
class Sandbox {
public:
    Sandbox();
    ~Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;

    std::string path(std::string_view name = {}) const;
    /// Makes the folders on the way, and returns the path.
    std::string write(std::string_view name, std::string_view content) const;
    /// Copies a corpus case's files here, and returns the path of `open` among them.
    std::string copyCase(std::string_view name, std::string_view open = {}) const;
    /// Fills a layout as an export would, but plainly. Returns the path of the file or folder.
    std::string write(std::string_view name, const Layout& layout) const;

private:
    std::filesystem::path m_root;
};

std::string corpusPath(std::string_view relative);
std::string contentOf(const std::string& path);
std::string bytesOf(const TensorSource& source);
std::vector<double> numbersOf(const SourcePtr& source);
SourcePtr floatSource(Shape shape, const std::vector<float>& values = {});
/// A tensor of zeros under a path of dict keys.
Tensor nestedTensor(std::initializer_list<std::string_view> path, Shape shape);
std::string safetensorsFile(std::string_view header, std::size_t dataBytes);
const Finding* findingOf(const Checkpoint& checkpoint, std::string_view check);

/// Requires `step` to throw an Error of this kind whose message has `words`.
void expectError(const std::function<void()>& step, ErrorKind kind, std::string_view words = {});

/// Counts what is read through it.
class CountingBytes final : public ByteSource {
public:
    explicit CountingBytes(ByteSourcePtr inner) : m_inner(std::move(inner)) {}

    const std::string& name() const override { return m_inner->name(); }
    std::uint64_t size() const override { return m_inner->size(); }
    void read(std::uint64_t offset, std::span<std::byte> out) const override;

    mutable std::atomic<std::uint64_t> reads = 0;
    mutable std::atomic<std::uint64_t> bytes = 0;

private:
    ByteSourcePtr m_inner;
};

} // namespace wscope::test_files
