#include "core/containers/pickle.h"
#include "core/containers/pickle_writer.h"
#include "tests/core/formats/test_files.h"

namespace wscope::test_files {
namespace {

using namespace std::string_literals;

Checkpoint opened(const std::string& pickled, const Sandbox& sandbox)
{
    return openCheckpoint(sandbox.write("state.pkl", pickled));
}

std::string repeated(std::string_view text, std::size_t times)
{
    std::string result;
    while (times-- > 0) {
        result += text;
    }
    return result;
}

TEST(Pickle, ValuesSurviveWritingAndReading)
{
    const Sandbox sandbox;
    const Value::Items values{0,
                              255,
                              256,
                              -1,
                              INT64_MIN,
                              UINT64_MAX,
                              Value::bigInteger("-170141183460469231731687303715884105729"),
                              Value::bigInteger("99999999999999999999999999"),
                              -0.5,
                              true,
                              {},
                              "größe",
                              std::string(5000, 'x'),
                              Value::bytes("\0\x7F\x80\xFF"s),
                              Value::bytes(std::string(5000, '\xE9')),
                              Value::tuple({1, Value::list({})})};
    pickle::Writer writer;
    writer.value(Value::dict({{"all", Value::list(values)}}));
    const Checkpoint checkpoint = opened(std::move(writer).finish(), sandbox);
    ASSERT_EQ(checkpoint.values.front().value.items().size(), values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        EXPECT_EQ(checkpoint.values.front().value.items()[i], values[i]) << values[i].display();
    }
}

TEST(Pickle, ReadsProtocolZero)
{
    const Sandbox sandbox;
    const Checkpoint checkpoint = opened("(dp0\nS'a\\x41'\np1\n(lp2\nI01\naL12L\naF1.5\naVgr\xF6\\u00df\nas.", sandbox);
    EXPECT_EQ(checkpoint.findValue("aA")->value, Value::list({true, 12, 1.5, "größ"}));
}

TEST(Pickle, RecordsACallAndRunsNothing)
{
    const Sandbox sandbox;
    const Checkpoint checkpoint = opened("\x80\x02}U\x01xcbuiltins\nprint\nU\x05hello\x85Rs.", sandbox);
    EXPECT_THAT(checkpoint.pickleGlobals, testing::ElementsAre("builtins.print"));
    EXPECT_EQ(checkpoint.findValue("x")->value, Value::foreign("builtins.print('hello')"));
}

TEST(Pickle, ShowsACycleOnce)
{
    const Sandbox sandbox;
    const Checkpoint checkpoint = opened("\x80\x02}q\x00U\x04selfh\x00s."s, sandbox);
    ASSERT_EQ(checkpoint.values.size(), 1U);
    EXPECT_EQ(checkpoint.values.front().value.kind(), Value::Kind::Foreign);
}

TEST(Pickle, RefusesWhatIsPastALimit)
{
    const Sandbox sandbox;
    const std::string start = "\x80\x02";
    const auto refuses = [&](const std::string& body, std::string_view words) {
        expectError([&] { opened(start + body + ".", sandbox); }, ErrorKind::TooLarge, words);
    };
    refuses("}" + repeated("\x85", 100'000), "nesting");
    refuses("N" + repeated("2\x86", 60), "keys and values"); // Each tuple holds the last one twice.
    refuses("cbuiltins\nset\nq\x01(" + repeated("N", 100'000) + "l\x85q\x02" + repeated("h\x01h\x02R", 10'000),
            "bytes of objects");
}

TEST(Pickle, RefusesWhatIsNotValid)
{
    for (const std::string& body : {"0."s, "t."s, "h\x07."s, "}(Nu."s, "NNa."s, "\xFF"s, "NN\x93."s}) {
        expectError([&] { const pickle::Graph graph(bytesInMemory("p", body)); }, ErrorKind::Malformed,
                    "not valid at byte");
    }
    expectError([] { const pickle::Graph graph(bytesInMemory("p", "\x8E\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF")); },
                ErrorKind::Truncated);
}

} // namespace
} // namespace wscope::test_files
