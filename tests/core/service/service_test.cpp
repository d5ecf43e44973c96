#include "core/edit/edits.h"
#include "core/service/comparing.h"
#include "core/service/layer_maps.h"
#include "core/service/runs.h"
#include "tests/core/test_tensors.h"

#include <chrono>
#include <filesystem>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

Checkpoint twoLayers(float last)
{
    return checkpointOf({{"h.0.w", floatSource({2}, {3, 4})}, {"h.1.w", floatSource({2}, {0, last})}});
}

TEST(Service, GivesNoSnapshotForEditsThatChangeNothing)
{
    const SnapshotPtr opened = service::snapshotOf(twoLayers(2), {});
    const auto edited = [&](const Recipe& recipe) {
        return service::editedSnapshot(*opened, recipe, *opened->checkpoint, {});
    };
    EXPECT_EQ(edited({edits::clamp({""}, 0, 9)}), nullptr);
    EXPECT_EQ(edited({edits::scale({"h.0"}, 2), edits::scale({"h.0"}, 0.5)}), nullptr);
    EXPECT_THAT(edited({edits::scale({"h.0"}, 2)})->edited, testing::ElementsAre(true, false));
}

TEST(Service, MapsTheLayersThatHaveBeenMeasured)
{
    const SnapshotPtr opened = service::snapshotOf(twoLayers(2), {});
    StatsCache cache;
    EXPECT_EQ(service::statistics(service::valuesOf(opened->tensor(0)).value(), cache, {}).l2, 5);
    ASSERT_EQ(service::checkpointMetrics()[1], "Largest magnitude");
    const LayerGrid grid = service::layerMap(*opened, cache, opened->order, {.metric = 1}).grid;
    EXPECT_EQ(grid.cells.at(0).value, 4);
    EXPECT_EQ(grid.cells.at(1).value, std::nullopt);
}

TEST(Service, MeasuresAComparisonAfterAligningIt)
{
    service::RunningComparison running({.left = {"", shared(twoLayers(2))}, .right = {"", shared(twoLayers(3))}}, {});
    EXPECT_EQ(running.state()->counts.at(Status::Pending), 2);
    running.measure({});
    const LayerGrid grid = service::layerMap(running.state()->comparison, std::vector<std::uint32_t>{0, 1}, {}).grid;
    EXPECT_EQ(grid.cells.at(0).value, 0);
    EXPECT_EQ(grid.cells.at(1).value, 0.5);
}

TEST(Service, ListsARunDifferentlyOnceAFileIsOverwrittenInPlace)
{
    const std::string content = safetensorsFile(R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})", 4);
    for (const char* pattern : {"step-{}.safetensors", "step-{}/model.safetensors"}) {
        const Sandbox sandbox;
        sandbox.write(fmt::format(fmt::runtime(pattern), 1), content);
        const std::string path = sandbox.write(fmt::format(fmt::runtime(pattern), 2), content);
        std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::minutes(1));
        const RunListing before = service::open(sandbox.path(), {}).run;
        ASSERT_EQ(before.checkpoints.size(), 2) << pattern;
        EXPECT_EQ(service::listRun(sandbox.path(), {}).fileStamps, before.fileStamps);
        sandbox.write(fmt::format(fmt::runtime(pattern), 2), content);
        EXPECT_NE(service::listRun(sandbox.path(), {}).fileStamps, before.fileStamps) << pattern;
    }
}

} // namespace

} // namespace wscope
