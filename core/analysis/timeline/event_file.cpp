#include "core/analysis/timeline/event_file.h"

#include "core/base/crc32c.h"
#include "core/io/byte_reader.h"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

namespace wscope {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

/// A larger record holds an image or a graph, and is passed over unread.
constexpr std::uint64_t largestRecord = 1 << 20;

/// The one number of a TensorProto of float32 or float64, which is how newer writers store a scalar.
std::optional<double> scalarIn(pbf_reader tensor)
{
    std::int32_t dtype = 0;
    std::string_view content;
    while (tensor.next()) {
        switch (tensor.tag_and_type()) {
        case tag_and_type(1, Wire::varint):
            dtype = tensor.get_enum();
            break;
        case tag_and_type(4, Wire::length_delimited):   // raw bytes
        case tag_and_type(5, Wire::length_delimited):   // packed floats
        case tag_and_type(6, Wire::length_delimited): { // packed doubles
            const auto view = tensor.get_view();
            content = {view.data(), view.size()};
            break;
        }
        default:
            tensor.skip();
        }
    }
    if (dtype == 1 && content.size() == sizeof(float)) {
        return loadLittle<float>(content.data());
    }
    return dtype == 2 && content.size() == sizeof(double) ? std::optional(loadLittle<double>(content.data()))
                                                          : std::nullopt;
}

void readValue(pbf_reader value, std::int64_t step, const ScalarVisitor& visit)
{
    std::string tag;
    std::optional<double> number;
    while (value.next()) {
        switch (value.tag_and_type()) {
        case tag_and_type(1, Wire::length_delimited):
            tag = value.get_string();
            break;
        case tag_and_type(2, Wire::fixed32):
            number = value.get_float();
            break;
        case tag_and_type(8, Wire::length_delimited):
            number = scalarIn(value.get_message());
            break;
        default:
            value.skip();
        }
    }
    if (number) {
        visit(tag, {step, *number});
    }
}

} // namespace

void readEvent(std::string_view record, const ScalarVisitor& visit)
{
    try {
        std::int64_t step = 0;
        pbf_reader summary;
        for (pbf_reader event(record.data(), record.size()); event.next();) {
            if (event.tag_and_type() == tag_and_type(2, Wire::varint)) {
                step = event.get_int64();
            } else if (event.tag_and_type() == tag_and_type(5, Wire::length_delimited)) {
                summary = event.get_message();
            } else {
                event.skip();
            }
        }
        while (summary.next(1, Wire::length_delimited)) {
            readValue(summary.get_message(), step, visit);
        }
    } catch (const protozero::exception&) {
        throw Error(ErrorKind::Malformed, "of TensorBoard", "a record holds no event");
    }
}

void readEventFile(const ByteSource& file, const Job& job, const ScalarVisitor& visit)
{
    constexpr std::size_t checksumBytes = 4;
    ByteReader in(file);
    const auto takeChecked = [&](std::size_t size) {
        const std::uint64_t start = in.position();
        const std::string_view bytes = in.take(size + checksumBytes);
        if (loadLittle<std::uint32_t>(bytes.data() + size) != maskedCrc32c(bytes.substr(0, size))) {
            throw Error(ErrorKind::Malformed, file.name(), fmt::format("the record at byte {} is damaged", start));
        }
        return bytes.substr(0, size);
    };
    while (in.remaining() >= sizeof(std::uint64_t) + 2 * checksumBytes) {
        job.throwIfStopped();
        const auto size = loadLittle<std::uint64_t>(takeChecked(sizeof(std::uint64_t)).data());
        if (size > in.remaining() - checksumBytes) {
            return;
        }
        if (size > largestRecord) {
            in.skip(size + checksumBytes);
        } else {
            readEvent(takeChecked(size), visit);
        }
    }
}

} // namespace wscope
