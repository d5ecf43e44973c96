#include "core/io/decoded_bytes.h"
#include "core/io/location.h"
#include "core/io/remote/aws.h"
#include "core/io/remote/range_cache.h"
#include "tests/core/formats/test_files.h"

#include <condition_variable>
#include <fmt/format.h>
#include <random>
#include <sys/resource.h>
#include <thread>
#include <zlib.h>

namespace wscope::test_files {
namespace {

namespace fs = std::filesystem;

std::string noise(std::size_t size)
{
    std::string bytes(size, '\0');
    std::uint32_t state = 1;
    for (char& byte : bytes) {
        state = state * 1664525 + 1013904223;
        byte = static_cast<char>(state >> 28U);
    }
    return bytes;
}

TEST(LocalFile, NeverGivesBytesFromAChangedFile)
{
    const Sandbox sandbox;
    const std::vector<std::function<void(const std::string&)>> changes{
        [](const std::string& path) { fs::resize_file(path, 6); },
        [](const std::string& path) { fs::remove(path); },
        [&](const std::string& path) { fs::rename(sandbox.write("other", "ABCDEFGH"), path); },
        [&](const std::string&) { sandbox.write("file", "ABCDEFGH"); },
    };
    for (const auto& change : changes) {
        for (const bool readBefore : {false, true}) {
            const std::string path = sandbox.write("file", "abcdefgh");
            fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
            const ByteSourcePtr file = openBytes(path);
            EXPECT_TRUE(!readBefore || readString(*file, 0, 4) == "abcd");
            change(path);
            expectError([&] { readString(*file, 0, 4); }, ErrorKind::Changed, path);
            expectError([&] { file->checkUnchanged(); }, ErrorKind::Changed, path);
        }
    }
}

TEST(LocalFile, IsNotChangedByAHardLinkOrNewPermissions)
{
    const Sandbox sandbox;
    const ByteSourcePtr file = openBytes(sandbox.write("file", "abcd"));
    fs::create_hard_link(file->name(), sandbox.path("backup"));
    fs::permissions(file->name(), fs::perms::owner_read);
    EXPECT_EQ(readString(*file, 0, 4), "abcd");
}

TEST(LocalFile, ManyStayOpenUnderASmallDescriptorLimit)
{
    const Sandbox sandbox;
    rlimit original{};
    getrlimit(RLIMIT_NOFILE, &original);
    const rlimit small{64, original.rlim_max};
    setrlimit(RLIMIT_NOFILE, &small);
    std::vector<ByteSourcePtr> files;
    files.reserve(600);
    for (int i = 0; i < 600; ++i) {
        files.push_back(openBytes(sandbox.write(std::to_string(i), fmt::format("{:4}", i))));
        EXPECT_EQ(readString(*files[i / 2], 0, 4), fmt::format("{:4}", i / 2));
    }
    setrlimit(RLIMIT_NOFILE, &original);
}

TEST(DecodedBytes, GivesAnyRangeOfADeflatedStream)
{
    const std::string plain = noise(1'500'000);
    std::string packed(compressBound(plain.size()), '\0');
    uLongf size = packed.size();
    compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
              plain.size(), 1);
    const auto stream = std::make_shared<CountingBytes>(bytesInMemory("stream", packed.substr(2, size - 6)));
    const ByteSourcePtr decoded = decodedBytes(stream, StreamCoding::Deflate, plain.size());
    for (std::uint64_t offset = 0; offset < plain.size(); offset += 100'000) {
        EXPECT_TRUE(readString(*decoded, offset, 100'000) == plain.substr(offset, 100'000));
    }
    EXPECT_EQ(stream->bytes, stream->size()) << "reading in order decodes once";
    EXPECT_EQ(readString(*decoded, 700'001, 9), plain.substr(700'001, 9));
    EXPECT_EQ(decodedBytes(stream, StreamCoding::Deflate, std::nullopt)->size(), plain.size());
    expectError([&] { decodedBytes(stream, StreamCoding::Deflate, std::nullopt, 1000); }, ErrorKind::Malformed,
                "expands");
    expectError(
        [&] { readString(*decodedBytes(sliceOf(stream, 0, 1000), StreamCoding::Deflate, plain.size()), 0, 9000); },
        ErrorKind::Malformed, "too soon");
}

TEST(Location, TakesLinksToTheHub)
{
    EXPECT_EQ(normaliseLocation("https://huggingface.co/org/model/"), "hf://org/model");
    EXPECT_EQ(normaliseLocation("https://huggingface.co/org/model/blob/v1/a%20b/w.bin?download=true"),
              "hf://org/model@v1/a b/w.bin");
    EXPECT_EQ(normaliseLocation("https://hf.co/datasets/org/set/tree/refs%2Fpr%2F3"),
              "hf://datasets/org/set@refs%2Fpr%2F3");
    EXPECT_EQ(normaliseLocation("hf://models/org/model@refs/pr/3/w.bin"), "hf://org/model@refs%2Fpr%2F3/w.bin");
    EXPECT_EQ(normaliseLocation("https://huggingface.co.example.org/org/model"),
              "https://huggingface.co.example.org/org/model");
}

TEST(Location, StopsAtTheRootOfAUrl)
{
    EXPECT_EQ(parentOf("hf://org/model@v1/unet"), "hf://org/model@v1");
    for (const char* root : {"hf://org/model@v1", "s3://bucket", "https://host:8443", "/"}) {
        EXPECT_EQ(parentOf(root), root);
    }
    EXPECT_EQ(parentOf("file"), ".");
    EXPECT_FALSE(isRemote("folder/odd://name"));
}

/// The example for listing a bucket in Amazon's documentation of Signature Version 4.
TEST(Aws, SignsAsAmazonsExampleDoes)
{
    using namespace std::chrono;
    const remote::AwsSettings settings{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "",
                                       "us-east-1", ""};
    EXPECT_THAT(remote::signedHeaders(settings, "https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J",
                                      sys_days(2013y / 5 / 24))
                    .back(),
                testing::EndsWith("Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

struct FakeOrigin final : remote::RangeOrigin {
    std::uint64_t size() const override { return content.size(); }

    std::string fetch(remote::ByteRange range) const override
    {
        before();
        fetched += range.size;
        return content.substr(range.offset, range.size);
    }

    std::string content = noise(6'000'000);
    std::function<void()> before = [] {};
    mutable std::atomic<std::uint64_t> fetched = 0;
};

std::string readThroughCache(const std::shared_ptr<FakeOrigin>& origin, std::uint64_t offset, std::size_t size)
{
    std::string bytes(size, '\0');
    remote::readCached(origin, offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

TEST(RangeCache, FetchesLittleForAGlanceAndNothingTwice)
{
    const auto origin = std::make_shared<FakeOrigin>();
    EXPECT_EQ(readThroughCache(origin, 3'000'001, 100), origin->content.substr(3'000'001, 100));
    EXPECT_EQ(origin->fetched, remote::pageBytes);
    for (std::uint64_t offset = 0; offset < origin->size(); offset += 50'000) {
        ASSERT_TRUE(readThroughCache(origin, offset, 50'000) == origin->content.substr(offset, 50'000));
    }
    EXPECT_EQ(origin->fetched, origin->size());
}

TEST(RangeCache, ForgetsAFailure)
{
    const auto origin = std::make_shared<FakeOrigin>();
    origin->before = [failed = false]() mutable {
        if (!std::exchange(failed, true)) {
            throw Error(ErrorKind::Io, "origin", "it broke");
        }
    };
    expectError([&] { readThroughCache(origin, 0, 10); }, ErrorKind::Io, "it broke");
    EXPECT_EQ(readThroughCache(origin, 0, 10), origin->content.substr(0, 10));
}

TEST(RangeCache, StopsWaitingWhenTheJobIsCancelled)
{
    const std::stop_source stop;
    const auto origin = std::make_shared<FakeOrigin>();
    origin->before = [stop] {
        stop.request_stop();
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait(lock, Job::current().stop, [] { return false; });
    };
    const Job job{.stop = stop.get_token()};
    const JobScope scope(job);
    expectError([&] { readThroughCache(origin, 0, 10); }, ErrorKind::Cancelled);
}

} // namespace
} // namespace wscope::test_files
