#include "core/formats/opening/file_formats.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"

#include "core/containers/zip.h"
#include "core/formats/formats.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope {
namespace {

/// A kind of file that people mistake for a checkpoint.
struct Stranger {
    std::size_t offset;
    std::string_view magic;
    std::string_view what;
    std::string_view remedy;
};

constexpr std::string_view unpack = "unpack it, and open what is inside";
constexpr std::string_view convert = "save the weights as safetensors with the program that wrote it";

constexpr auto strangers = std::to_array<Stranger>({
    {0, "version https://git-lfs", "a Git LFS pointer, not the file that it points to",
     "run 'git lfs pull' in the repository, or download the file itself"},
    {0, "/annex/objects/", "a git-annex pointer, not the file that it points to", "run 'git annex get' on it"},
    {0, "\x1F\x8B\x08", "compressed with gzip", unpack},
    {0, "\x28\xB5\x2F\xFD", "compressed with Zstandard", unpack},
    {0, "\xFD\x37zXZ", "compressed with xz", unpack},
    {0, "BZh", "compressed with bzip2", unpack},
    {0, "7z\xBC\xAF", "a 7-Zip archive", unpack},
    {0, "Rar!", "a RAR archive", unpack},
    {257, "ustar", "a tar archive", unpack},
    {4, "TFL3", "a TensorFlow Lite model, which is not supported", convert},
    {0, "lmgg", "a GGML file from before GGUF", "convert it to GGUF with llama.cpp"},
    {0, "fmgg", "a GGML file from before GGUF", "convert it to GGUF with llama.cpp"},
    {0, "tjgg", "a GGML file from before GGUF", "convert it to GGUF with llama.cpp"},
});

Error foreignArchive(const std::string& where)
{
    return {ErrorKind::Unsupported, where, "it is a zip archive that neither PyTorch, Keras nor NumPy wrote",
            std::string(unpack)};
}

bool isWebPage(std::string_view head)
{
    const std::string text = toLower(trim(head.substr(head.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
    return text.starts_with('<') && (contains(text, "<html") || contains(text, "<!doctype") ||
                                     contains(text, "<?xml") || contains(text, "<head") || contains(text, "<body"));
}

} // namespace

std::string headOf(const ByteSource& file)
{
    return readString(file, 0, std::min<std::uint64_t>(file.size(), 512));
}

Error notACheckpoint(const ByteSource& file)
{
    const std::string head = headOf(file);
    const std::string again = "the save or download did not finish, so copy, download or save it again";
    if (head.empty()) {
        return {ErrorKind::Truncated, file.name(), "the file is empty (0 bytes)", again};
    }
    for (const Stranger& stranger : strangers) {
        if (head.size() > stranger.offset &&
            std::string_view(head).substr(stranger.offset).starts_with(stranger.magic)) {
            return {ErrorKind::Unsupported, file.name(), fmt::format("it is {}", stranger.what),
                    std::string(stranger.remedy)};
        }
    }
    if (isWebPage(head)) {
        return {ErrorKind::Malformed, file.name(), "it is an HTML page, not a checkpoint",
                "download it again from the file's direct link, signed in if the site asks for that"};
    }
    if (head.find_first_not_of('\0') == std::string::npos) {
        return {ErrorKind::Malformed, file.name(), "it starts with nothing but zero bytes", again};
    }
    if (head.size() < 10) {
        return {ErrorKind::Truncated, file.name(),
                fmt::format("the file is truncated: it has only {}", countOf(head.size(), "byte")), again};
    }
    return {ErrorKind::Unsupported, file.name(), "its content is not that of any checkpoint format that can be read",
            "choose a safetensors, PyTorch, GGUF, NumPy, Flax, Keras or ONNX file, or a checkpoint's folder"};
}

const Format& readFile(const ByteSourcePtr& file, CheckpointBuilder& builder)
{
    const Folder folder(parentOf(file->name()));
    const Candidate candidate(folder, baseName(file->name()), file);
    const Format* format = fileFormatOf(candidate);
    if (format == nullptr) {
        throw candidate.zip() ? foreignArchive(file->name()) : notACheckpoint(*file);
    }
    builder.checkpoint.format = format->name;
    builder.checkpoint.abilities = format->abilities;
    format->fileReader.read(candidate, builder);
    return *format;
}

std::vector<FileContents> readFiles(const std::vector<std::string>& paths, const CheckpointBuilder& whole)
{
    std::vector<FileContents> files(paths.size(), {whole.part(), std::nullopt});
    const auto readOne = [&](std::size_t i) {
        CheckpointBuilder& part = files[i].builder;
        files[i].failure = part.attempt([&] { readFile(part.openFile(paths[i]), part); });
        if (files[i].failure) {
            part.checkpoint.tensors.clear();
        }
    };
    parallelFor(paths.size(), whole.job().silent(), readOne, Work::Reading);
    return files;
}

} // namespace wscope
