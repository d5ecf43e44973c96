#include "core/base/json.h"
#include "core/export/write/run.h"
#include "tests/core/test_tensors.h"

#include <fstream>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

class SideFiles : public testing::Test {
protected:
    void add(const std::string& name, std::string_view content) const
    {
        std::filesystem::create_directories((model / name).parent_path());
        std::ofstream(model / name, std::ios::binary) << content;
    }

    /// The names of the files that the export has.
    std::vector<std::string> convert(ExportOptions options = {}) const
    {
        std::filesystem::remove_all(out);
        options.output = out.string();
        options.target = Target::SafetensorsFolder;
        runExport(planExport(shared(openCheckpoint(model.string())), options));
        std::vector<std::string> names;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(out)) {
            names.push_back(entry.path().lexically_relative(out).string());
        }
        return names;
    }

    Value jsonOf(const std::string& name) const { return parseJson(contentOf((out / name).string()), name); }

    Sandbox sandbox;
    std::filesystem::path model = sandbox.copyCase("hf-single", "model");
    std::filesystem::path out = sandbox.path("out");
};

TEST_F(SideFiles, IncludeTheModulesOfASentenceTransformer)
{
    for (const char* name :
         {"1_Pooling/config.json", "2_Dense/model.safetensors", "onnx/model.onnx", "onnx/config.json"}) {
        add(name, "{}");
    }
    const std::vector<std::string> names = convert();
    EXPECT_THAT(names, testing::IsSupersetOf({"1_Pooling/config.json", "2_Dense/model.safetensors"}));
    EXPECT_THAT(names, testing::Each(testing::Not(testing::StartsWith("onnx"))));
}

TEST_F(SideFiles, IncludeWhateverIsNeitherWeightsNorTrainingState)
{
    const std::vector<std::string> needed{"spm.model", "entity_vocab.json",   "dict.txt", "rotary.py", "vocab.pkl",
                                          "table.bin", "assets/g2p/rules.txt"};
    const std::vector<std::string> left{
        "tf_model.h5", "pytorch_model.bin", "training_args.bin", "train.log", ".env", "head.pt", "runs"};
    for (const std::string& name : needed) {
        add(name, "content of " + name);
    }
    for (const std::string& name : left) {
        add(name, contentOf((model / "model.safetensors").string()));
    }
    const std::vector<std::string> names = convert();
    for (const std::string& name : needed) {
        EXPECT_EQ(contentOf((out / name).string()), "content of " + name);
    }
    const ExportPlan plan = planExport(shared(openCheckpoint(model.string())), {.target = Target::SafetensorsFolder});
    for (const std::string& name : left) {
        EXPECT_THAT(names, testing::Not(testing::Contains(name)));
        EXPECT_THAT(plan.layout.leftOut, testing::Contains(testing::Field(&Omission::key, name)));
    }
}

TEST_F(SideFiles, NeverPointALoaderAtTheSourcesWeights)
{
    std::filesystem::rename(model / "model.safetensors", model / "own.safetensors");
    add("config.json", R"({"transformers_weights": "own.safetensors", "vocab_size": 7})");
    convert();
    EXPECT_EQ(jsonOf("config.json"), Value::dict({{"vocab_size", 7}}));
    EXPECT_FALSE(openCheckpoint(out.string()).tensors.empty());
}

TEST_F(SideFiles, KeepTheirSettingsWhenTensorsAreDroppedByAPattern)
{
    convert({.selection = {.drop = {"*norm*", "config.vocab_size"}}});
    EXPECT_THAT(keysOf(openCheckpoint(out.string())), testing::Each(testing::Not(testing::HasSubstr("norm"))));
    EXPECT_TRUE(jsonOf("config.json")["rms_norm_eps"].number());
    EXPECT_TRUE(jsonOf("config.json")["vocab_size"].isNone());
}

TEST_F(SideFiles, ShowTheChatTemplateAndTakeEditsToIt)
{
    const std::string config = R"({"chat_template": "old", "eos_token": "</s>"})";
    add("tokenizer_config.json", config);
    EXPECT_EQ(openCheckpoint(model.string()).findValue("chat_template")->value.text(), "old");
    convert();
    EXPECT_EQ(contentOf((out / "tokenizer_config.json").string()), config);
    convert({.set = {"chat_template={{ new }}\n"}});
    EXPECT_EQ(jsonOf("tokenizer_config.json"), Value::dict({{"chat_template", "{{ new }}\n"}, {"eos_token", "</s>"}}));

    add("chat_template.jinja", "own");
    EXPECT_EQ(openCheckpoint(model.string()).findValue("chat_template")->value.text(), "own");
    convert({.set = {"chat_template=new"}});
    EXPECT_EQ(contentOf((out / "chat_template.jinja").string()), "new");
    EXPECT_THAT(convert({.unset = {"chat_template"}}), testing::Not(testing::Contains("chat_template.jinja")));
    EXPECT_EQ(jsonOf("tokenizer_config.json"), Value::dict({{"eos_token", "</s>"}}));
}

} // namespace
} // namespace wscope
