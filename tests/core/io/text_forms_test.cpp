#include "core/base/json.h"
#include "core/io/url.h"

#include <gtest/gtest.h>

#include <cmath>

namespace wscope {
namespace {

TEST(Urls, AreSplitWithoutBeingDecoded)
{
    const Url url = parseUrl("HTTPS://me:p%40ss@Example.com:8443/a%2Fb/../c d?sig=x%3D#part").value_or(Url());
    EXPECT_EQ(url.origin(), "https://example.com:8443");
    EXPECT_EQ(url.login, "me:p%40ss");
    EXPECT_EQ(url.path, "/a%2Fb/../c d");
    EXPECT_EQ(url.query, "sig=x%3D");
    EXPECT_EQ(originOf("http://[::1]:80/x"), "http://[::1]:80");
    EXPECT_EQ(originOf("folder/file"), "");
}

TEST(Urls, SurviveEncodingAndDecoding)
{
    EXPECT_EQ(percentEncoded("a b/%2F~é", "/"), "a%20b/%252F~%C3%A9");
    EXPECT_EQ(percentDecoded("a%20b/%252F~%C3%A9 100%"), "a b/%2F~é 100%");
    EXPECT_EQ(percentEncoded(""), "");
}

TEST(JsonComments, MayHoldQuotesBesideNumbersThatAreNotFinite)
{
    const Value config =
        parseJson("{ // 7\" \n \"a\": NaN, /* \" NaN */ \"b\": -Infinity, \"c\": \"http://NaN\"}", "config");
    EXPECT_TRUE(std::isnan(config["a"].number().value_or(0)));
    EXPECT_EQ(config["b"].number(), -INFINITY);
    EXPECT_EQ(config["c"].text(), "http://NaN");
}

} // namespace
} // namespace wscope
