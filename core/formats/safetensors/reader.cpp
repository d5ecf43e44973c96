#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/safetensors/header.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/io/endian.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope::safetensors {
namespace {

/// Past this, nothing in a header can be trusted, and each error would take memory.
constexpr std::size_t mostOverlaps = 1000;

struct Span {
    std::uint64_t begin;
    std::uint64_t end;
    std::size_t tensor;

    auto operator<=>(const Span&) const = default;
};

class Reader {
public:
    Reader(const ByteSourcePtr& file, CheckpointBuilder& builder)
        : m_file(file), m_builder(builder), m_tensors(builder.checkpoint.tensors)
    {
    }

    void read()
    {
        const auto headerBytes = loadLittle<std::uint64_t>(readString(*m_file, 0, 8).data());
        if (headerBytes > limits::headerBytes) {
            throw pastLimit(m_file->name(), "bytes in a header", limits::headerBytes);
        }
        m_dataStart = 8 + headerBytes;
        const Value metadata =
            scanHeader(readString(*m_file, 8, headerBytes), m_file->name(), [&](HeaderEntry& entry) { add(entry); });
        const std::vector<bool> superseded = supersededTensors();
        std::erase_if(m_spans, [&](const Span& span) { return superseded[span.tensor]; });
        std::ranges::sort(m_spans);
        checkCoverage();
        checkLength();
        std::erase_if(m_tensors, [&](const Tensor& tensor) { return superseded[&tensor - m_tensors.data()]; });
        for (const auto& [name, value] : metadata.fields()) {
            PlainValue plain{.value = value, .origin = ValueOrigin::SafetensorsHeader};
            appendStep(plain.key, plain.nesting, StepKind::TextKey, metadataKey);
            appendStep(plain.key, plain.nesting, StepKind::TextKey, name);
            m_builder.checkpoint.values.push_back(std::move(plain));
        }
    }

private:
    void add(HeaderEntry& entry)
    {
        // Overlaps between neighbours in the header show at once, without reading the rest of it.
        if (!m_spans.empty() &&
            std::max(m_spans.back().begin, entry.offsets[0]) < std::min(m_spans.back().end, entry.offsets[1]) &&
            ++m_neighbourOverlaps > mostOverlaps) {
            throw pastLimit(m_file->name(), "overlapping tensors", mostOverlaps);
        }
        m_spans.push_back({entry.offsets[0], entry.offsets[1], m_tensors.size()});
        m_builder.addTensor(makeTensor(entry.name, sourceOf(entry)));
    }

    SourcePtr sourceOf(HeaderEntry& entry) const
    {
        const DType dtype = dtypeNamed(entry.dtype);
        std::uint64_t bytes = declaredBytes(m_file->name(), entry.name, dtype, entry.shape);
        if (dtype == DType::Unknown) {
            return unreadableSource(dtype, entry.shape,
                                    {ErrorKind::Unsupported, m_file->name(),
                                     fmt::format("the dtype {} is unknown", inQuotes(entry.dtype)),
                                     "try a newer Weightscope"});
        }
        if (dtype == DType::Float4E2M1x2) {
            // The header counts 4-bit values, and we count pairs. Rows of odd length pair up only when flattened.
            if (bytes % 2 != 0) {
                throw malformed(m_file->name(), fmt::format("{} does not fill whole bytes", inQuotes(entry.name)));
            }
            entry.shape = entry.shape.back() % 2 == 0 ? entry.shape : Shape{bytes};
            entry.shape.back() /= 2;
            bytes /= 2;
        }
        if (bytes != entry.offsets[1] - entry.offsets[0]) {
            throw malformed(m_file->name(),
                            fmt::format("{} has {}, but its dtype and shape need {}", inQuotes(entry.name),
                                        countOf(entry.offsets[1] - entry.offsets[0], "byte"), formatInteger(bytes)));
        }
        return denseSource(dtype, entry.shape, m_file, m_dataStart + entry.offsets[0]);
    }

    /// Of a repeated name the last one wins, as in the library.
    std::vector<bool> supersededTensors() const
    {
        std::vector<bool> superseded(m_tensors.size());
        if (mayRepeatKeys(m_tensors)) {
            std::unordered_set<std::string_view> later;
            for (std::size_t i = m_tensors.size(); i-- > 0;) {
                superseded[i] = !later.insert(m_tensors[i].key).second;
            }
        }
        return superseded;
    }

    void markUnreadable(const Span& span, const Error& why)
    {
        Tensor& tensor = m_tensors[span.tensor];
        tensor = makeTensor(tensor.key, unreadableSource(tensor.dtype(), tensor.shape(), why));
    }

    void checkCoverage()
    {
        std::size_t overlaps = 0;
        const Span* farthest = nullptr;
        std::optional<Error> first;
        for (const Span& span : m_spans) {
            const std::uint64_t reached = farthest != nullptr ? farthest->end : 0;
            if (span.begin > reached && !first) {
                first = malformed(m_file->name(),
                                  fmt::format("there is a gap of {} before {}", countOf(span.begin - reached, "byte"),
                                              inQuotes(m_tensors[span.tensor].key)));
            } else if (span.begin < reached && span.begin < span.end) {
                const Error overlap = malformed(m_file->name(), fmt::format("{} and {} overlap",
                                                                            inQuotes(m_tensors[farthest->tensor].key),
                                                                            inQuotes(m_tensors[span.tensor].key)));
                first = first ? first : overlap;
                if (++overlaps > mostOverlaps) {
                    throw Error(*first);
                }
                markUnreadable(span, overlap);
                markUnreadable(*farthest, overlap);
            }
            farthest = span.end > reached ? &span : farthest;
        }
        m_dataBytes = farthest != nullptr ? farthest->end : 0;
        if (first) {
            m_builder.addDamage(*first);
        }
    }

    void checkLength()
    {
        const std::uint64_t present = m_file->size() - m_dataStart;
        if (present > m_dataBytes) {
            m_builder.addDamage(
                malformed(m_file->name(), fmt::format("it runs {} past its last tensor, which safetensors refuses",
                                                      countOf(present - m_dataBytes, "byte"))));
        } else if (const auto truncated = m_builder.attempt([&] { checkRange(*m_file, m_dataStart, m_dataBytes); })) {
            for (const Span& span : m_spans) {
                if (span.end > present && span.begin < span.end) {
                    markUnreadable(span, *truncated);
                }
            }
        }
    }

    const ByteSourcePtr& m_file;
    CheckpointBuilder& m_builder;
    std::vector<Tensor>& m_tensors;
    std::vector<Span> m_spans;
    std::size_t m_neighbourOverlaps = 0;
    std::uint64_t m_dataStart = 0;
    std::uint64_t m_dataBytes = 0;
};

} // namespace

bool recognises(std::string_view head)
{
    constexpr std::uint64_t implausible = std::uint64_t{1} << 40U;
    return head.size() > 8 && loadLittle<std::uint64_t>(head.data()) < implausible &&
           trim(head.substr(8)).starts_with('{');
}

void read(const ByteSourcePtr& file, CheckpointBuilder& builder)
{
    builder.describe("safetensors");
    Reader(file, builder).read();
}

} // namespace wscope::safetensors
