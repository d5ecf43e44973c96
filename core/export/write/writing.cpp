#include "core/export/write/writing.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/base/thread_pool.h"
#include "core/formats/opening/open.h"
#include "core/io/endian.h"
#include "core/io/location.h"
#include "core/tensor/passes.h"

#include <cstring>
#include <fmt/format.h>
#include <libdeflate.h>
#include <zlib.h>

namespace wscope {
namespace {

/// Fewer, larger writes cost less in the kernel than the cache misses that they add.
constexpr std::uint64_t elementsPerWrite = 4 * chunkElements;

std::uint64_t elementsPerStep(const TensorSource& source)
{
    return roundUp(std::max(source.readHint().chunkElements, elementsPerWrite), chunkElements);
}

/// Gives `visit` a piece's bytes, each run with its offset in the file.
template <typename Visit>
void forEachRun(const TensorSlot& slot, ElementRange range, const Job& job, const Visit& visit)
{
    const TensorSource& source = *slot.source;
    const std::uint64_t step = std::max(elementsPerStep(source), elementsPerRead(DType::Float32, {}));
    const Scratch buffer(byteCount(source.dtype(), std::min(step, range.count)));
    for (std::uint64_t first = range.first; first < range.end(); first += step) {
        job.throwIfStopped();
        const std::uint64_t count = std::min(step, range.end() - first);
        const std::span<std::byte> run = buffer.bytes().first(byteCount(source.dtype(), count));
        try {
            source.read({first, count}, run);
        } catch (const Error& error) {
            throw error.where().empty() ? Error(error.kind(), slot.key, error.cause(), error.remedy()) : error;
        }
        visit(slot.offset + byteCount(source.dtype(), first), run);
        job.advance(run.size());
    }
}

std::uint32_t writePiece(const OutputFile& out, const TensorSlot& slot, ElementRange range, const Job& job)
{
    constexpr std::uint64_t worthAKernelCopy = 1 << 16;
    const DType dtype = slot.source->dtype();
    const std::uint64_t skipped = byteCount(dtype, range.first);
    const std::uint64_t bytes = byteCount(dtype, range.count);
    const std::optional<Extent> extent = bytes >= worthAKernelCopy ? slot.source->extent() : std::nullopt;
    const bool copied = extent && extent->bytes->isLocalFile();
    if (copied) {
        job.throwIfStopped();
        out.copy(slot.offset + skipped, *extent->bytes, extent->offset + skipped, bytes);
    }
    std::uint32_t crc = 0;
    if (copied && slot.crcOffsets.empty()) {
        job.advance(bytes);
        return crc;
    }
    forEachRun(slot, range, job, [&](std::uint64_t offset, std::span<const std::byte> run) {
        crc = slot.crcOffsets.empty() ? 0 : libdeflate_crc32(crc, run.data(), run.size());
        if (!copied) {
            out.write(offset, run);
        }
    });
    return crc;
}

/// Returns the CRC-32 of each slot, indexed by file and then by slot.
std::vector<std::vector<std::uint32_t>> checksumsOf(const Layout& layout, const Schedule& schedule,
                                                    const Completed& completed)
{
    std::vector<std::vector<std::uint32_t>> checksums;
    for (const FileLayout& file : layout.files) {
        std::ranges::transform(file.slots, std::back_inserter(checksums.emplace_back()), &TensorSlot::crcSeed);
    }
    for (std::size_t i = 0; i < schedule.units.size(); ++i) {
        const Unit& unit = schedule.units[i];
        for (std::size_t k = 0; k < unit.pieces; ++k) {
            const Piece& piece = schedule.piecesOf(unit)[k];
            if (const TensorSlot& slot = layout.files[unit.file].slots[piece.slot]; !slot.crcOffsets.empty()) {
                std::uint32_t& crc = checksums[unit.file][piece.slot];
                const auto length = static_cast<z_off_t>(byteCount(slot.source->dtype(), piece.range.count));
                crc = static_cast<std::uint32_t>(crc32_combine(crc, (*completed[i])[k], length));
            }
        }
    }
    return checksums;
}

void verifyRun(const ByteSource& written, std::uint64_t offset, std::span<const std::byte> expected,
               const std::string& what, const ExportPlan& plan)
{
    const Scratch actual(expected.size());
    written.read(offset, actual.bytes());
    if (std::memcmp(actual.data(), expected.data(), expected.size()) != 0) {
        throw Error(ErrorKind::Io, plan.options.output, fmt::format("{} did not read back as it was written", what),
                    "check the disk, and export again without resuming");
    }
}

} // namespace

std::vector<std::uint32_t> writeUnit(const ExportPlan& plan, const Staging& staging, const Schedule& schedule,
                                     const Unit& unit, const Job& job)
{
    const FileLayout& file = plan.layout.files[unit.file];
    OutputFile out(staging.pathOf(file));
    std::vector<std::uint32_t> crcs;
    for (const Piece& piece : schedule.piecesOf(unit)) {
        crcs.push_back(writePiece(out, file.slots[piece.slot], piece.range, job));
    }
    const Piece& first = schedule.piecesOf(unit).front();
    out.startWriteBack(file.slots[first.slot].offset +
                           byteCount(file.slots[first.slot].source->dtype(), first.range.first),
                       unit.bytes);
    out.close();
    return crcs;
}

void completeFiles(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, const Completed& completed,
                   const Job& job)
{
    const auto checksums = checksumsOf(plan.layout, schedule, completed);
    parallelFor(plan.layout.files.size(), job, [&](std::size_t i) {
        const FileLayout& file = plan.layout.files[i];
        OutputFile out(staging.pathOf(file));
        if (file.copyOf) {
            out.copy(0, *file.copyOf, 0, file.size);
            file.copyOf->checkUnchanged();
        }
        for (const Literal& literal : file.literals) {
            out.write(literal.offset, literal.bytes);
        }
        for (std::size_t slot = 0; slot < file.slots.size(); ++slot) {
            std::string checksum;
            appendLittle<std::uint32_t>(checksum, checksums[i][slot]);
            std::ranges::for_each(file.slots[slot].crcOffsets,
                                  [&](std::uint64_t offset) { out.write(offset, checksum); });
        }
        out.flush();
        if (plan.options.verify) {
            out.forgetCachedPages();
        }
        out.close();
    });
}

void verifyFiles(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, const Job& job)
{
    const std::vector<FileLayout>& files = plan.layout.files;
    job.beginStage("Verifying", schedule.bytes);
    parallelFor(schedule.units.size(), job, [&](std::size_t i) {
        const FileLayout& file = files[schedule.units[i].file];
        const ByteSourcePtr written = openBytes(staging.pathOf(file).string());
        for (const Piece& piece : schedule.piecesOf(schedule.units[i])) {
            const TensorSlot& slot = file.slots[piece.slot];
            forEachRun(slot, piece.range, job, [&](std::uint64_t offset, std::span<const std::byte> run) {
                verifyRun(*written, offset, run, "'" + slot.key + "'", plan);
            });
        }
    });
    // Our own reader then vouches for the headers and indexes.
    if (!schedule.units.empty()) {
        openCheckpoint((files.front().name.empty() ? staging.pathOf(files.front()) : staging.filesFolder()).string(),
                       {}, job);
    }
}

std::uint64_t bytesPerWriter(const Layout& layout)
{
    std::uint64_t most = 1;
    for (const FileLayout& file : layout.files) {
        for (const TensorSlot& slot : file.slots) {
            // The elements as they are written, and as they are read, which is at most twice as wide or half as many.
            const TensorSource& source = *slot.source;
            const std::uint64_t step = std::min(elementsPerStep(source), source.elements());
            most = std::max(most, step * std::max<std::uint64_t>(sizeof(float), 2 * itemSize(source.dtype())));
        }
    }
    return most;
}

} // namespace wscope
