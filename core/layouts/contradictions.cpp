#include "core/layouts/contradictions.h"

#include "core/base/numbers.h"

#include <cmath>
#include <fmt/format.h>

namespace wscope::layouts {
namespace {

std::optional<double> settingOf(const Value& config, std::string_view name)
{
    const Value& rope = config["rope_parameters"];
    for (const Value* place : {&config, &rope, &rope["full_attention"]}) {
        if (const std::optional<double> number = (*place)[name].number()) {
            return number;
        }
    }
    return std::nullopt;
}

} // namespace

std::vector<std::string> holdAgainstRecords(const Model& model, const Value& config, const Records& records,
                                            const std::string& where)
{
    const auto refuse = [&](const std::string& cause) {
        throw Error(ErrorKind::Invalid, where, cause, "give the config of the model that was trained (--config-from)");
    };
    for (const auto& [field, given] : {std::pair("num_hidden_layers", model.layers),
                                       {"num_attention_heads", model.heads},
                                       {"num_key_value_heads", model.keyHeads},
                                       {"head_dim", model.headSize}}) {
        if (const std::optional<std::uint64_t> own = records.config[field].unsignedInteger(); own && own != given) {
            refuse(fmt::format("the config's {} is {}, but the checkpoint records {}", field, given, *own));
        }
    }
    if (records.tokens > model.vocabulary) {
        refuse(fmt::format("the config's vocab_size is {}, but the checkpoint records {} tokens", model.vocabulary,
                           *records.tokens));
    }
    const Family* own = familyOf(records.config["model_type"].text());
    if (own != nullptr && own->normsFollowBlocks != model.family->normsFollowBlocks) {
        refuse(fmt::format("the checkpoint's norms stand {} their blocks, which they do not in a {} model",
                           own->normsFollowBlocks ? "after" : "before", model.family->modelType));
    }
    std::vector<std::string> notes;
    for (const char* name : {"rope_theta", "rms_norm_eps", "num_experts_per_tok"}) {
        const std::optional<double> recorded = settingOf(records.config, name);
        const std::optional<double> given = settingOf(config, name);
        if (recorded && given && std::abs(*recorded - *given) > 1e-6 * std::abs(*recorded)) {
            notes.push_back(
                fmt::format("The config's {} is {}, but the model was trained with {}, so its outputs will differ.",
                            name, formatExact(*given), formatExact(*recorded)));
        }
    }
    return notes;
}

} // namespace wscope::layouts
