#include "core/edit/edits.h"
#include "core/edit/kinds.h"
#include "core/edit/no_change.h"
#include "core/edit/recipe.h"
#include "tests/core/test_tensors.h"

#include <fmt/ranges.h>
#include <map>
#include <set>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

std::string manualRowOf(const EditKind& kind)
{
    using enum FieldType;
    const std::map<FieldType, std::string_view> names{
        {Key, "text"},          {Keys, "keys"},       {KeyInFile, "text"}, {Text, "text"},    {Rule, "text"},
        {Path, "path"},         {DTypeName, "dtype"}, {Axis, "integer"},   {Size, "integer"}, {Sizes, "integers"},
        {NewShape, "integers"}, {Number, "number"},   {Flag, "boolean"}};
    std::vector<std::string> fields;
    fields.reserve(kind.fields.size());
    for (const EditField& field : kind.fields) {
        fields.push_back(fmt::format("`{}` {}{}", field.name, names.at(field.type), field.isOptional ? "?" : ""));
    }
    return fmt::format("| `{}` | {} | {} |\n", kind.name, fmt::join(fields, ", "), kind.manual);
}

TEST(EditKinds, AreTheTableOfTheManual)
{
    std::string table = "| op | fields | does |\n|---|---|---|\n";
    for (const EditKind& kind : allEditKinds()) {
        table += manualRowOf(kind);
    }
    EXPECT_NE(contentOf("docs/recipes.md").find(table + "\n"), std::string::npos) << "docs/recipes.md needs:\n"
                                                                                  << table;
}

TEST(EditKinds, WriteTheFieldsOfVersion1InTheirOrder)
{
    for (const Edit& stored : loadRecipe("tests/fixtures/recipes/version-1.json")) {
        std::vector<Value> values;
        for (const auto& [name, value] : stored.arguments.fields()) {
            values.push_back(value);
        }
        const Edit made = editOf(checkedKindOf(stored), values);
        const Value& path = stored.arguments["path"];
        const Edit relative{made.operation, path.isNone() ? made.arguments : made.arguments.with("path", path)};
        EXPECT_EQ(recipeToJson({relative}), recipeToJson({stored}));
    }
}

TEST(EditKinds, RefuseEachFieldOfTheWrongTypeByName)
{
    for (const Edit& good : loadRecipe("tests/fixtures/recipes/version-1.json")) {
        for (const EditField& field : checkedKindOf(good).fields) {
            const Edit bad{good.operation, good.arguments.with(field.name, Value::dict({}))};
            expectError([&] { checkedKindOf(bad); }, ErrorKind::Invalid, fmt::format("'{}' must be", field.name));
        }
    }
}

TEST(EditsThatChangeNothing, AreToldFromThoseThatDo)
{
    const SourcePtr tied = floatSource({2}, {0, 1});
    Checkpoint before = checkpointOf({{"w", floatSource({2, 2}, {1, 2, 3, 4})}, {"a", tied}, {"b", tied}});
    before.values.push_back({.key = "epoch", .value = 3});
    for (const Edit& edit :
         {edits::scale({"w"}, 1), edits::cast({"w"}, DType::Float32), edits::reshape("w", {2, -1}),
          edits::transpose("w", 1, 1), edits::slice("w", 0, 0, 2), edits::pad("w", 0, 2), edits::clamp({"w"}, 0, 9),
          edits::replaceNotFinite({"w"}, 0, 0, 0), edits::setElement("w", {1, 0}, "3"), edits::tie("a", "b"),
          edits::keepOnly({""}), edits::setValue("epoch", "3")}) {
        EXPECT_TRUE(isUnchanged(before, applyEdit(before, edit))) << describe(edit);
    }
    for (const Edit& edit : {edits::scale({"w"}, 2), edits::cast({"w"}, DType::Float16), edits::reshape("w", {4}),
                             edits::transpose("w", 0, 1), edits::clamp({"w"}, 0, 3), edits::setElement("a", {0}, "-0"),
                             edits::untie("a"), edits::rename("w", "v"), edits::setValue("epoch", "4")}) {
        EXPECT_FALSE(isUnchanged(before, applyEdit(before, edit))) << describe(edit);
    }
}

TEST(EditsThatChangeNothing, AreToldWithoutReadingALargeTensor)
{
    const auto bytes = std::make_shared<CountingBytes>(bytesInMemory("", std::string(4, '\0')));
    const Checkpoint before = checkpointOf({{"w", denseSource(DType::Float32, {1 << 20, 1 << 20}, bytes)}});
    for (const Edit& edit : {edits::scale({"w"}, 1), edits::transpose("w", 0, 0), edits::slice("w", 1, 0, 1 << 20),
                             edits::pad("w", 0, 1 << 20)}) {
        EXPECT_TRUE(isUnchanged(before, applyEdit(before, edit))) << describe(edit);
    }
    EXPECT_FALSE(isUnchanged(before, applyEdit(before, edits::clamp({"w"}, 0, 1))));
    EXPECT_EQ(bytes->reads, 0);
    EXPECT_TRUE(isUnchanged(before, applyEdit(before, edits::setElement("w", {0, 0}, "0"))));
}

} // namespace

} // namespace wscope
