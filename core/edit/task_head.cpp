#include "core/edit/task_head.h"

#include "core/base/text.h"
#include "core/checkpoint/rename_rule.h"
#include "core/edit/adapter_config.h"
#include "core/formats/side_files/side_files.h"

#include <algorithm>
#include <array>

namespace wscope::operations {
namespace {

struct Task {
    std::string_view type;
    std::string_view classEnding;
};

constexpr auto tasks = std::to_array<Task>({
    {"SEQ_CLS", "ForSequenceClassification"},
    {"TOKEN_CLS", "ForTokenClassification"},
    {"QUESTION_ANS", "ForQuestionAnswering"},
});

const Task* taskOf(const Checkpoint& adapter)
{
    const auto* found = std::ranges::find(tasks, adapterSetting(adapter, "task_type").text(), &Task::type);
    return found != tasks.end() ? &*found : nullptr;
}

bool isUnderAny(std::string_view key, std::initializer_list<std::string_view> modules)
{
    return std::ranges::any_of(modules, [&](std::string_view module) { return isUnder(key, module); });
}

void followClass(Checkpoint& base, const Task& task)
{
    const RenameRule rule(fmt::format("(For[A-Z]\\w*|LMHeadModel|Model)$=>{}", task.classEnding));
    const auto renamed = [&](const Value& name) { return Value(rule.apply(std::string(name.text()))); };
    for (PlainValue& value : base.values) {
        if (isUnder(value.key, "config.architectures") && value.value.isText()) {
            value.value = renamed(value.value);
        } else if (value.key == "config.architectures" && !value.value.items().empty()) {
            value.value = Value::list({renamed(value.value.items().front())});
        }
    }
}

/// transformers sizes the head by the count of labels. An adapter does not record their names.
void followLabels(Checkpoint& base, std::uint64_t count)
{
    const auto isLabel = [](const PlainValue& value) { return value.key.starts_with("config.id2label."); };
    if (base.findFile("config.json") == nullptr || std::cmp_equal(std::ranges::count_if(base.values, isLabel), count)) {
        return;
    }
    std::erase_if(base.values, [](const PlainValue& value) {
        return isUnderAny(value.key, {"config.id2label", "config.label2id", "config.num_labels", "config._num_labels"});
    });
    Value::Fields names;
    Value::Fields ids;
    for (std::uint64_t id = 0; id < count; ++id) {
        names.emplace_back(std::to_string(id), fmt::format("LABEL_{}", id));
        ids.emplace_back(fmt::format("LABEL_{}", id), id);
    }
    const Value labels = Value::dict({{"id2label", Value::dict(names)}, {"label2id", Value::dict(ids)}});
    std::ranges::move(sideValuesOf("config", labels), std::back_inserter(base.values));
}

} // namespace

bool isTaskHead(const Checkpoint& adapter, std::string_view key)
{
    return taskOf(adapter) != nullptr && isUnderAny(key, {"score", "classifier", "pre_classifier", "qa_outputs"});
}

void addTaskHead(Checkpoint& base, const Checkpoint& adapter, std::vector<Tensor> head)
{
    if (head.empty()) {
        return;
    }
    std::erase_if(base.tensors, [](const Tensor& tensor) {
        return isUnderAny(tensor.key,
                          {"lm_head", "embed_out", "cls", "vocab_transform", "vocab_layer_norm", "vocab_projector"});
    });
    followClass(base, *taskOf(adapter));
    for (Tensor& tensor : head) {
        const bool isLastLayer = !isUnderAny(tensor.key, {"pre_classifier", "classifier.dense"});
        if (isLastLayer && tensor.shape().size() == 2) {
            followLabels(base, tensor.shape()[0]);
        }
        base.tensors.push_back(std::move(tensor));
    }
}

} // namespace wscope::operations
