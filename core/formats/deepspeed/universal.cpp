#include "core/formats/deepspeed/parameter_state.h"
#include "core/tensor/derived_sources.h"

#include <fmt/format.h>

namespace wscope::deepspeed {
namespace {

/// From stages 1 and 2 the file is a dict with the whole tensor, and from stage 3 a bare flat one.
SourcePtr readWhole(const std::string& path, const Shape& shape, CheckpointBuilder& builder)
{
    SourcePtr whole;
    const std::optional<Error> failure = failureOf([&] {
        StateFile file(path, builder);
        const pickle::Node node = file.root().kind() == pickle::Kind::Dict ? file.root()["param"] : file.root();
        const SourcePtr stored = file.tensors.require(node, "its content");
        if (stored->elements() != elementCount(shape) || !isPlain(stored->dtype())) {
            throw malformed(path, fmt::format("it holds {} where the model has {}", formatShape(stored->shape()),
                                              formatShape(shape)));
        }
        whole = reinterpretSource(stored, stored->dtype(), shape);
    });
    return failure ? unreadableSource(DType::Float32, shape, *failure) : whole;
}

} // namespace

OptimizerState readUniversal(const TagFolder& tag, const StateFile& model, CheckpointBuilder& builder)
{
    const Folder zero = tag.folder().child("zero");
    const BufferLayout layout = bufferLayoutAt(model.root()["param_shapes"], model.path());
    if (zero.hasFile("optimizer_state.pt")) {
        builder.attempt([&] {
            StateFile file(zero.path("optimizer_state.pt"), builder);
            const pickle::Node root = file.root();
            listSettings(file, root["param_groups"].isNone() ? root["optimizer_state_dict"] : root, layout, builder);
        });
    }
    const auto folderOf = [&](const NamedShape& parameter) {
        return Folder(zero.pathOfUntrusted(parameter.name, model.path()));
    };
    // A moment that any parameter has is expected of all, so that a lost file is noticed.
    std::vector<std::string> files;
    for (const std::vector<NamedShape>& buffer : layout) {
        for (const NamedShape& parameter : buffer) {
            const Folder folder = folderOf(parameter);
            for (const Entry& entry : zero.hasFolder(parameter.name) ? folder.entries() : std::vector<Entry>()) {
                if (entry.name.ends_with(".pt") && entry.name != "step.pt" && entry.name != "fp32.pt" &&
                    std::ranges::find(files, entry.name) == files.end()) {
                    files.push_back(entry.name);
                }
            }
        }
    }
    OptimizerState state;
    for (const std::vector<NamedShape>& buffer : layout) {
        for (const NamedShape& parameter : buffer) {
            const Folder folder = folderOf(parameter);
            ParameterState& added = state.parameters.emplace_back(
                ParameterState{parameter.name, readWhole(folder.path("fp32.pt"), parameter.shape, builder), {}});
            if (folder.hasFile("step.pt")) {
                builder.attempt([&] {
                    StateFile file(folder.path("step.pt"), builder);
                    listStep(file, file.root(), std::span(&parameter, 1), builder);
                });
            }
            for (const std::string& file : files) {
                added.moments.emplace_back(file.substr(0, file.size() - 3),
                                           readWhole(folder.path(file), parameter.shape, builder));
            }
        }
    }
    return state;
}

} // namespace wscope::deepspeed
