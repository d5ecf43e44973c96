#include "core/base/digest.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"
#include "tests/core/formats/test_files.h"

#include <random>

namespace wscope::test_files {
namespace {

std::vector<std::string> caseNames()
{
    std::vector<std::string> names;
    for (const Entry& entry : statLocation(corpusPath({})) ? listFolder(corpusPath({})) : std::vector<Entry>()) {
        names.push_back(entry.name);
    }
    for (const Entry& entry : names.empty() ? std::vector<Entry>() : listFolder(corpusPath("../frameworks"))) {
        if (entry.name != "tools") {
            names.push_back("../frameworks/" + entry.name);
        }
    }
    return names;
}

std::string digestOf(const TensorSource& source)
{
    const std::string bytes = bytesOf(source);
    return Sha256().add(std::as_bytes(std::span(bytes))).finish();
}

/// expected.json flattens sequences too.
std::optional<Value> valueAt(const Checkpoint& checkpoint, std::string_view key)
{
    if (const PlainValue* found = checkpoint.findValue(key)) {
        return found->value;
    }
    const auto position = contains(key, ".") ? parseInteger(lastPart(key)) : std::nullopt;
    const std::optional<Value> outer = position ? valueAt(checkpoint, key.substr(0, key.rfind('.'))) : std::nullopt;
    return outer && std::cmp_less(*position, outer->items().size()) ? std::optional(outer->items()[*position])
                                                                    : std::nullopt;
}

void expectTensor(const Tensor& tensor, const Value& expected)
{
    Value::Items shape(tensor.shape().begin(), tensor.shape().end());
    EXPECT_EQ(nameOf(tensor.dtype()), expected["dtype"].text());
    EXPECT_EQ(Value::list(std::move(shape)).display(), expected["shape"].display());
    // Codes beside scales of an undeclared scheme have bytes, but no values.
    const bool isReadable = (tensor.isEncoded() ? tensor.stored : tensor.values)->problem() == nullptr;
    ASSERT_EQ(isReadable, expected["sha256"].isText());
    if (isReadable) {
        EXPECT_EQ(digestOf(*tensor.stored), expected["sha256"].text());
    }
    if (expected["float32_sha256"].isText()) {
        EXPECT_EQ(digestOf(*tensor.values), expected["float32_sha256"].text());
    }
}

void expectRangesAgree(const TensorSource& source, std::mt19937& random)
{
    const std::string whole = bytesOf(source);
    for (int trial = 0; trial < 4 && source.elements() > 0; ++trial) {
        const std::uint64_t first = random() % source.elements();
        const std::uint64_t count = 1 + random() % (source.elements() - first);
        std::string part(1 + byteCount(source.dtype(), count), '\0');
        source.read({first, count}, std::as_writable_bytes(std::span(part)).subspan(1));
        EXPECT_EQ(part.substr(1), whole.substr(byteCount(source.dtype(), first), part.size() - 1));
    }
}

class Corpus : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override
    {
        expected = parseJson(contentOf(corpusPath(GetParam() + "/expected.json")), GetParam());
        location = corpusPath(GetParam() + "/" + expected["open"].text());
        if (expected["links"].isDict()) {
            location = sandbox.copyCase(GetParam(), expected["open"].text());
            for (const auto& [link, target] : expected["links"].fields()) {
                std::filesystem::create_directories(parentOf(sandbox.path(link)));
                std::filesystem::create_symlink(target.text(), sandbox.path(link));
            }
        }
    }

    void expectRefusal() const
    {
        try {
            openCheckpoint(location);
            ADD_FAILURE() << "it opened";
        } catch (const Error& error) {
            for (const Value& words : expected["error_mentions"].items()) {
                EXPECT_THAT(error.what(), testing::HasSubstr(words.text()));
            }
            EXPECT_FALSE(error.remedy().empty());
        }
    }

    void expectContents(const Checkpoint& checkpoint) const
    {
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
        ASSERT_EQ(checkpoint.tensors.size(), expected["tensors"].fields().size());
        for (const auto& [key, description] : expected["tensors"].fields()) {
            SCOPED_TRACE(key);
            const Tensor* tensor = checkpoint.findTensor(key);
            ASSERT_NE(tensor, nullptr);
            expectTensor(*tensor, description);
            if (tensor->isReadable()) {
                expectRangesAgree(*tensor->values, random);
            }
        }
        for (const auto& [key, value] : expected["values"].fields()) {
            EXPECT_EQ(valueAt(checkpoint, key).value_or("(missing)").display(), value.display()) << key;
        }
        for (const Value& name : expected["reported_globals"].items()) {
            EXPECT_THAT(checkpoint.pickleGlobals, testing::Contains(name.text()));
        }
    }

    Sandbox sandbox;
    Value expected;
    std::string location;
};

TEST_P(Corpus, ReadsAsTheLibraryThatWroteIt)
{
    if (expected["error_mentions"].isSequence()) {
        expectRefusal();
        return;
    }
    const Checkpoint checkpoint = openCheckpoint(location);
    expectContents(checkpoint);
    for (const Finding& finding : checkpoint.findings) {
        EXPECT_EQ(finding.severity, Severity::Note) << finding.message;
    }
    EXPECT_EQ(openCheckpoint(checkpoint.location).tensors.size(), checkpoint.tensors.size());
}

INSTANTIATE_TEST_SUITE_P(Formats, Corpus, testing::ValuesIn(caseNames()), [](const auto& instance) {
    return replaceAll(replaceAll(baseName(instance.param), "-", "_"), ".", "_");
});

} // namespace
} // namespace wscope::test_files
