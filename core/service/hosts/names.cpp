#include "core/service/hosts/names.h"

#include "core/base/digest.h"

#include <mutex>
#include <set>

namespace wscope::hosts {
namespace {

using Kind = ValuesName::Kind;

struct KnownCheckpoint {
    std::weak_ptr<const Checkpoint> held;
    Hosted<Subject> name;
    bool isRight = false;
};

struct KnownSource {
    std::weak_ptr<const TensorSource> held;
    Hosted<ValuesName> name;
};

std::mutex mutex;
std::vector<KnownCheckpoint> checkpoints;
std::map<const TensorSource*, KnownSource> sources;

void add(KnownCheckpoint known)
{
    const std::scoped_lock lock(mutex);
    std::erase_if(checkpoints, [](const KnownCheckpoint& one) { return one.held.expired(); });
    checkpoints.push_back(std::move(known));
}

/// Moves the locations in an edit's arguments to the host, and clears `isThere` for one that is elsewhere.
Value argumentOn(const ssh::Host& host, const Value& value, bool isPath, bool& isThere)
{
    if (value.isText() && isPath) {
        const std::optional<std::string> path = host.pathOf(value.text());
        isThere = isThere && path;
        return path.value_or("");
    }
    Value::Items items;
    for (const Value& item : value.items()) {
        items.push_back(argumentOn(host, item, isPath, isThere));
    }
    Value::Fields fields;
    for (const auto& [name, field] : value.fields()) {
        fields.emplace_back(name,
                            argumentOn(host, field, name == "path" || name == "paths" || name == "base", isThere));
    }
    if (value.isDict()) {
        return Value::dict(std::move(fields));
    }
    return value.isSequence() ? Value::list(std::move(items)) : value;
}

} // namespace

std::string digestOf(const Checkpoint& checkpoint)
{
    std::multiset<std::string> stamps;
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.role == FileRole::Data && file.bytes) {
            stamps.insert(file.bytes->stamp());
        }
    }
    Sha256 hash;
    std::ranges::for_each(stamps, [&](const std::string& stamp) { hash.addField(stamp); });
    for (const Tensor& tensor : checkpoint.tensors) {
        hash.addField(tensor.key).addField(wscope::nameOf(tensor.dtype())).addField(formatIndex(tensor.shape()));
    }
    return hash.finish().substr(0, 24);
}

std::optional<Recipe> recipeOn(const ssh::Host& host, const Recipe& recipe)
{
    bool isThere = true;
    Recipe there;
    for (const Edit& edit : recipe) {
        there.push_back({edit.operation, argumentOn(host, edit.arguments, false, isThere)});
    }
    return isThere ? std::optional(there) : std::nullopt;
}

void remember(const CheckpointPtr& checkpoint, const Recipe& recipe)
{
    if (!ssh::isAddress(checkpoint->location)) {
        return;
    }
    const ssh::Address address = ssh::parseAddress(checkpoint->location);
    if (const std::optional<Recipe> there = recipeOn(address.host, recipe)) {
        const CheckpointName name{address.path, there->empty() ? "" : recipeToJson(*there), digestOf(*checkpoint)};
        add({checkpoint, {address.host, {.left = name}}});
    }
}

void remember(Comparison& comparison, const Hosted<Subject>& name)
{
    for (CheckpointPtr* side : {&comparison.left, &comparison.right}) {
        *side = CheckpointPtr(std::make_shared<CheckpointPtr>(*side), side->get());
    }
    add({comparison.left, name, false});
    add({comparison.right, name, true});
}

void remember(const SourcePtr& source, Hosted<ValuesName> name)
{
    const std::scoped_lock lock(mutex);
    if (std::has_single_bit(sources.size())) {
        std::erase_if(sources, [](const auto& entry) { return entry.second.held.expired(); });
    }
    sources.insert_or_assign(source.get(), KnownSource{source, std::move(name)});
}

void rememberDifference(const SourcePtr& difference, const SourcePtr& left, const SourcePtr& right)
{
    if (std::optional<Hosted<ValuesName>> name = nameOf(left); name && name->name.kind == Kind::RealignedLeft) {
        name->name.kind = Kind::RealignedDifference;
        remember(difference, *name);
    } else if (const auto pair = nameOfPair(left, right, Kind::Difference)) {
        remember(difference, *pair);
    }
}

void rememberScales(const SourcePtr& scales, const Tensor& weight)
{
    if (std::optional<Hosted<ValuesName>> name = nameOf(weight.values); name && !nameOf(scales)) {
        name->name.kind = Kind::Scales;
        remember(scales, *name);
    }
}

std::optional<Hosted<Subject>> nameOf(const Checkpoint& checkpoint)
{
    const std::scoped_lock lock(mutex);
    for (const KnownCheckpoint& known : checkpoints) {
        if (!known.name.name.right && known.held.lock().get() == &checkpoint) {
            return known.name;
        }
    }
    return std::nullopt;
}

std::optional<Hosted<Subject>> nameOf(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options,
                                      const Tolerance& tolerance)
{
    const std::optional<Hosted<Subject>> one = nameOf(left);
    const std::optional<Hosted<Subject>> other = nameOf(right);
    if (!one || !other || one->host != other->host) {
        return std::nullopt;
    }
    Subject subject{one->name.left, other->name.left, {}, options.leftRoot, options.rightRoot, tolerance};
    std::ranges::transform(options.renames, std::back_inserter(subject.renames), &RenameRule::text);
    return Hosted<Subject>{one->host, std::move(subject)};
}

std::optional<Hosted<Subject>> nameOf(const Comparison& comparison)
{
    const std::scoped_lock lock(mutex);
    for (const KnownCheckpoint& known : checkpoints) {
        if (known.name.name.right && !known.held.owner_before(comparison.left) &&
            !comparison.left.owner_before(known.held)) {
            return known.name;
        }
    }
    return std::nullopt;
}

std::optional<Hosted<ValuesName>> nameOf(const SourcePtr& values)
{
    const std::scoped_lock lock(mutex);
    if (const auto found = sources.find(values.get()); found != sources.end() && !found->second.held.expired()) {
        return found->second.name;
    }
    for (const KnownCheckpoint& known : checkpoints) {
        if (const CheckpointPtr checkpoint = known.held.lock()) {
            const auto found = std::ranges::find(checkpoint->tensors, values, &Tensor::values);
            if (found != checkpoint->tensors.end()) {
                const auto position = static_cast<std::uint32_t>(found - checkpoint->tensors.begin());
                return Hosted<ValuesName>{known.name.host, {.tensor = {known.name.name, known.isRight, position}}};
            }
        }
    }
    return std::nullopt;
}

std::optional<Hosted<ValuesName>> nameOfPair(const SourcePtr& left, const SourcePtr& right, Kind kind)
{
    const std::optional<Hosted<ValuesName>> one = nameOf(left);
    const std::optional<Hosted<ValuesName>> other = one ? nameOf(right) : std::nullopt;
    if (!other || one->host != other->host || one->name.kind != Kind::Values || other->name.kind != Kind::Values) {
        return std::nullopt;
    }
    return Hosted<ValuesName>{one->host, {kind, one->name.tensor, other->name.tensor}};
}

} // namespace wscope::hosts
