#pragma once

#include "core/formats/opening/file_formats.h"
#include "core/layouts/framework.h"

#include <map>

namespace wscope::model_parallel {

/// More files than this are no real save.
constexpr std::uint64_t mostRanks = 1 << 16;

/// Collects the ranks' pieces under their keys in the whole model, and joins them as the framework's table says.
class Joiner {
public:
    /// `files` must outlive it.
    Joiner(const layouts::Framework& framework, std::size_t tensorRanks, std::span<const std::string> paths,
           std::span<const FileContents> files);

    /// A second piece for the same key and tensor rank is a replica of the first.
    void add(const std::string& key, std::size_t tensorRank, std::size_t file, const Tensor& piece);
    /// Adds the whole tensors, under keys that start with `root` if they are to be nested in it.
    void finish(CheckpointBuilder& builder, std::string_view root = {}) const;

private:
    struct Piece {
        SourcePtr source;
        std::size_t file = 0;
    };
    using Pieces = std::vector<std::vector<Piece>>; // by tensor rank

    SourcePtr join(const std::string& key, const Pieces& pieces, CheckpointBuilder& builder) const;
    layouts::Join joinOf(const layouts::Match& match, const Shape& piece) const;
    std::optional<std::uint64_t> queryRowsOf(const layouts::Match& match) const;
    void addReplica(const std::string& key, const Piece& used, const Piece& copy, CheckpointBuilder& builder) const;

    const layouts::Framework& m_framework;
    std::size_t m_tensorRanks;
    std::span<const std::string> m_paths;
    std::optional<Error> m_lost;
    std::vector<std::string> m_order;
    std::unordered_map<std::string, Pieces> m_pieces;
    std::map<std::uint64_t, Shape> m_outputPieces; // by layer
};

/// Takes over the files, findings and damage, and the plain values of the first readable file that `keeps` accepts.
void absorbAllButTensors(std::vector<FileContents>& files, CheckpointBuilder& builder,
                         const std::function<bool(std::string_view key)>& keeps);

} // namespace wscope::model_parallel
