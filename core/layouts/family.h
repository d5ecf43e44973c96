#pragma once

#include "core/checkpoint/checkpoint.h"

#include <compare>

/// What transformers expects of a model: its families, and the tensors that a config calls for.
namespace wscope::layouts {

/// A weight's place in a decoder, whatever a framework or a family calls it.
enum class Slot : std::uint8_t {
    None,
    Embedding,
    FinalNorm,
    Head,
    AttentionNorm,
    Query,
    Key,
    Value,
    Output,
    QueryNorm,
    KeyNorm,
    MlpNorm,
    Gate,
    Up,
    Down,
    Router,
    ExpertGate,
    ExpertUp,
    ExpertDown,
};

struct Place {
    Slot slot = Slot::None;
    std::uint64_t layer = 0;
    std::uint64_t expert = 0;
    bool isBias = false;

    auto operator<=>(const Place&) const = default;
};

enum class QkNorm : std::uint8_t { None, EachHead, AllHeads };
/// How Meta's code and torchtitan order the rows of Q and K for this family.
enum class MetaRotary : std::uint8_t { Unknown, Pairs, Halves };

struct ExpertNames {
    std::string_view module; // holds "gate" and "experts"
    std::string_view gate;
    std::string_view up;
    std::string_view down;
    std::string_view widthField;
};

struct Family {
    std::string_view modelType;
    std::string_view architecture;
    MetaRotary metaRotary = MetaRotary::Unknown;
    QkNorm qkNorm = QkNorm::None;
    bool hasQkvBias = false;
    bool normsFollowBlocks = false;
    ExpertNames experts;               // empty for a dense family
    std::uint64_t defaultHeadSize = 0; // where a config without head_dim does not mean hidden / heads
};

/// Null for a type that is in no row.
const Family* familyOf(std::string_view modelType);

/// A config.json, as far as it decides keys and shapes.
struct Model {
    /// Throws ErrorKind::Invalid, naming `where`, for a family that is unknown or a size that is absent.
    Model(const Value& config, const std::string& where);

    std::string keyOf(const Place& place) const;
    /// Nothing if the model has no such tensor.
    std::optional<Shape> shapeOf(const Place& place) const;
    /// Calls `visit` for each tensor that the model has, in the order of the layers.
    void forEachPlace(const std::function<void(const Place&)>& visit) const;

    const Family* family;
    std::uint64_t layers;
    std::uint64_t hidden;
    std::uint64_t heads;
    std::uint64_t keyHeads;
    std::uint64_t headSize;
    std::uint64_t vocabulary;
    std::uint64_t experts = 0;
    bool isTied;

private:
    bool hasExperts(std::uint64_t layer) const;
    bool hasBias(Slot slot) const;
    std::optional<Shape> weightShapeOf(const Place& place) const;

    Value m_config;
    std::uint64_t m_width;
    std::uint64_t m_expertWidth = 0;
};

/// The content of a checkpoint's config.json; None if it has none.
Value configOf(const Checkpoint& checkpoint);

} // namespace wscope::layouts
