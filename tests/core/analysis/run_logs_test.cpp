#include "core/analysis/timeline/log_signs.h"
#include "tests/core/test_tensors.h"

#include <cmath>

namespace wscope {
namespace {

RunLogs lossOf(const std::vector<double>& values)
{
    RunLogs logs;
    for (std::int64_t step = 0; const double value : values) {
        logs.add("loss", {step += 10, value});
    }
    return logs;
}

TEST(RunLogs, ALossFailsOnlyIfItStaysBad)
{
    EXPECT_FALSE(lossFailureIn(lossOf({4, 3, 2.5, 9, 2.4, 2.2, 2.3})));
    EXPECT_FALSE(lossFailureIn(lossOf({0, 0.001, 0.002, 0.01, 0.02, 0.03})));
    EXPECT_FALSE(lossFailureIn(lossOf({1, 0.1, 0.001, 0, 0})));
    EXPECT_EQ(lossFailureIn(lossOf({4, 3, 2.8, 2.7, 2.6, 9, 7, 7})).value().step, 60);
    EXPECT_EQ(lossFailureIn(lossOf({4, 3, NAN, NAN})).value().step, 30);
    EXPECT_EQ(lossFailureIn(lossOf({4, 3, 0, 0})).value().step, 30);
}

TEST(RunLogs, AResumedRunReplacesWhatItRepeats)
{
    RunLogs logs = lossOf({4, 3, 9, 9});
    logs.add("loss", {30, 2});
    EXPECT_THAT(logs.curves["loss"], testing::ElementsAre(LogPoint{10, 4}, LogPoint{20, 3}, LogPoint{30, 2}));
}

} // namespace
} // namespace wscope
