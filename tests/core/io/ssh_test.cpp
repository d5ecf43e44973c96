#include "core/service/hosts/calls.h"
#include "tests/core/test_tensors.h"

#include <random>

namespace wscope {
namespace {

using namespace test_files;

TEST(SshAddress, TakesTheUsualForms)
{
    const ssh::Address address = ssh::parseAddress("ssh://me@login.example:2222/~/a b");
    EXPECT_EQ(address.host, (ssh::Host{"me@login.example", "2222"}));
    EXPECT_EQ(address.path, "~/a b");
    EXPECT_EQ(normaliseLocation("login:/data/run/"), "ssh://login/data/run");
    EXPECT_EQ(normaliseLocation("login:run"), "ssh://login/~/run");
    EXPECT_EQ(normaliseLocation("./login:run"), "./login:run");
    for (const char* host : {"-v", "me@-v", "a b", "`a`", "", "a:b"}) {
        expectError([&] { ssh::parseAddress(fmt::format("ssh://{}/x", host)); }, ErrorKind::Invalid, "name of a host");
    }
}

TEST(Wire, KeepsEveryNumber)
{
    for (const double number : {0.0, -0.0, 0.1, 5e-324, -1.7e308, HUGE_VAL}) {
        const auto got = wire::decode<double>(wire::encode(number));
        EXPECT_EQ(std::bit_cast<std::uint64_t>(got), std::bit_cast<std::uint64_t>(number));
    }
    EXPECT_TRUE(std::isnan(wire::decode<Stats>(wire::encode(Stats())).mean));
    EXPECT_EQ(wire::decode<std::int64_t>(wire::encode(INT64_MIN)), INT64_MIN);
}

TEST(Wire, RefusesWhatIsOutOfRange)
{
    const std::string huge = wire::encode(std::uint64_t{1} << 60);
    expectError([&] { wire::decode<std::vector<Stats>>(huge); }, ErrorKind::Malformed);
    expectError([&] { wire::decode<std::string>(huge); }, ErrorKind::Malformed);
    expectError([&] { wire::decode<Severity>(wire::encode(3)); }, ErrorKind::Malformed);
    expectError([&] { wire::decode<std::uint8_t>(wire::encode(256)); }, ErrorKind::Malformed);
}

TEST(Wire, ADamagedReplyIsReadOrRefused)
{
    const Finding finding{.check = "nan",
                          .keys = {"a", "b"},
                          .element = 3,
                          .repair = std::make_shared<Repair>(Repair{repairs::Reshape{{2, 3}}})};
    const std::string sound =
        wire::encode(Timeline{.keys = {"a"}, .steps = {{.errors = {finding}, .points = {{Stats(), Difference()}}}}});
    EXPECT_EQ(wire::encode(wire::decode<Timeline>(sound)), sound);
    std::mt19937 random(sound.size());
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string bytes = sound;
        bytes[random() % bytes.size()] = static_cast<char>(random());
        try {
            wire::decode<Timeline>(bytes);
        } catch (const Error& error) {
            ASSERT_EQ(error.kind(), ErrorKind::Malformed);
            ++refused;
        }
    }
    EXPECT_GT(refused, 1000);
}

} // namespace
} // namespace wscope
