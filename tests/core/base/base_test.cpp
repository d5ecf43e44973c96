#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/storage_pace.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"

#include <cmath>
#include <gmock/gmock.h>
#include <thread>

namespace wscope {
namespace {

TEST(Text, SortsNumbersByValue)
{
    std::vector<std::string> keys{"l.10.w", "l.2.w", "l.02.w", "l.2", "a", "l.19.w"};
    std::ranges::sort(keys, naturalLess);
    EXPECT_THAT(keys, testing::ElementsAre("a", "l.2", "l.02.w", "l.2.w", "l.10.w", "l.19.w"));
}

TEST(Text, StaysTextWhereverItIsShown)
{
    EXPECT_EQ(printable("a\x1b[2J\n\xff\xc3\xa9"), "a\\x1b[2J\\n\\xffé");
    EXPECT_EQ(escapeHtml("<b a=\"&\">"), "&#60;b a=&#34;&#38;&#34;&#62;");
    EXPECT_EQ(csvText("=SUM(A1,\"x\")"), R"csv("'=SUM(A1,""x"")")csv");
    EXPECT_EQ(shellWord("it's $(x)"), R"('it'\''s $(x)')");
}

TEST(Numbers, ReadsSizesAsPeopleWriteThem)
{
    EXPECT_EQ(parseSize("5 gb"), 5'000'000'000);
    EXPECT_EQ(parseSize("500MiB"), 500 << 20);
    EXPECT_EQ(parseSize("1.5G"), 1'500'000'000);
    EXPECT_EQ(parseSize("12"), 12);
    for (const char* text : {"", "GB", "-1", "5 apples", "1,5G"}) {
        EXPECT_FALSE(parseSize(text)) << text;
    }
}

TEST(Numbers, RoundingNeverClaimsNoneOrAll)
{
    EXPECT_EQ(formatShare(1e-9), "<0.01%");
    EXPECT_EQ(formatShare(0.99999), ">99.9%");
    EXPECT_EQ(formatBytes(999'999), "1.00 MB");
    EXPECT_EQ(formatNumber(1.5e-7), "1.5e-7");
}

TEST(Json, ReadsWhatPythonAndWindowsWrite)
{
    const Value value = parseJson("\xEF\xBB\xBF{\r\n\"a\": NaN, \"b\": -Infinity, \"c\": \"NaN\", "
                                  "\"d\": 1000000000000000019884624838656, \"e\": 1.0}",
                                  "x.json");
    EXPECT_TRUE(std::isnan(*value["a"].number()));
    EXPECT_EQ(toJson(value), R"({"a": null, "b": null, "c": "NaN", "d": 1000000000000000019884624838656, "e": 1.0})");
    EXPECT_EQ(parseJson(toJson(value, JsonStyle::Python), ""), value);
    EXPECT_EQ(parseJson(std::string_view("\xFF\xFE\"\0\xE9\0\"\0", 8), "").text(), "é");
    EXPECT_THROW(parseJson(std::string(1000, '['), ""), Error);
}

TEST(ThreadPool, RunsNestedWorkOnce)
{
    std::atomic<std::size_t> sum = 0;
    parallelFor(20, {}, [&](std::size_t i) { parallelFor(50, {}, [&](std::size_t j) { sum += i * 50 + j; }); });
    EXPECT_EQ(sum, 999 * 1000 / 2);
}

TEST(ThreadPool, KeepsMoreReadsInFlightWhileStorageIsSlow)
{
    const unsigned usual = threadCount();
    setThreadCount(2);
    const auto mostAtOnce = [](Work work) {
        std::atomic<unsigned> running = 0;
        std::vector<unsigned> seen(100);
        const auto read = [&](std::size_t i) {
            const TimedRead timed(0);
            seen[i] = ++running;
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
            --running;
        };
        parallelFor(seen.size(), {}, read, work);
        return std::ranges::max(seen);
    };
    EXPECT_GT(mostAtOnce(Work::Reading), 2);
    EXPECT_LE(mostAtOnce(Work::Computing), 2);
    for (int quickReads = 0; isStorageSlow() && quickReads < 100'000'000; ++quickReads) {
        const TimedRead timed(0);
    }
    EXPECT_FALSE(isStorageSlow());
    setThreadCount(usual);
}

TEST(ThreadPool, StopsWhenCancelled)
{
    std::stop_source stop;
    std::atomic<unsigned> ran = 0;
    const auto body = [&](std::size_t) {
        ++ran;
        stop.request_stop();
    };
    EXPECT_THROW(parallelFor(100'000, {.stop = stop.get_token()}, body), Error);
    EXPECT_LE(ran, threadCount());
}

} // namespace
} // namespace wscope
