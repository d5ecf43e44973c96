#pragma once

#include "core/analysis/audit/repair.h"
#include "core/io/ssh/calls.h"
#include "core/merge/merge.h"
#include "core/service/comparing.h"
#include "core/service/exporting.h"
#include "core/service/hosts/names.h"
#include "core/service/layer_maps.h"
#include "core/service/quantization.h"
#include "core/service/ranking.h"
#include "core/service/runs.h"

namespace wscope::wire {

template <>
struct Last<hosts::ValuesName::Kind> : Is<hosts::ValuesName::Kind::RealignedDifference> {};
template <>
struct Last<Severity> : Is<Severity::Error> {};
template <>
struct Last<Reduction> : Is<Reduction::Rms> {};
template <>
struct Last<Sought> : Is<Sought::LargestMagnitude> {};
template <>
struct Last<PartKind> : Is<PartKind::Tokens> {};
template <>
struct Last<Status> : Is<Status::Unreadable> {};
template <>
struct Last<QuantizationError> : Is<QuantizationError::Excessive> {};
template <>
struct Last<RunEvent::Kind> : Is<RunEvent::Kind::Divergence> {};
template <>
struct Last<OverflowPolicy> : Is<OverflowPolicy::Allow> {};

template <>
struct Last<MergeMethod> : Is<MergeMethod::Ties> {};

template <>
struct Codec<Target> {
    static void write(Writer& out, Target target) { out.text(target.id); }
    static Target read(Reader& in) { return infoOf(Target{in.text()}).target; }
    static std::string form() { return "s"; }
};

} // namespace wscope::wire

/// What the service asks of a host. client.cpp asks and checks the replies, and server.cpp answers.
namespace wscope::hosts {

struct Locate {
    static constexpr std::string_view name = "locate";
    /// Nothing if there is one checkpoint.
    using Reply = std::optional<RunListing>;

    std::string path;
    bool asRun = false;
    bool listsOnly = false;
};

struct CheckUnchanged {
    static constexpr std::string_view name = "check-unchanged";
    using Reply = ssh::Nothing;

    CheckpointName checkpoint;
};

struct Scan {
    static constexpr std::string_view name = "scan";
    struct Measured {
        std::uint32_t position = 0;
        std::optional<Stats> stats;
        std::optional<Error> failure;
    };
    using Part = std::vector<Measured>;
    using Reply = Audit;

    CheckpointName checkpoint;
};

struct WriteReport {
    static constexpr std::string_view name = "report";
    using Reply = std::string;

    Subject subject;
};

struct MapLayers {
    static constexpr std::string_view name = "layer-map";
    using Reply = LayerMap;

    Subject subject;
    std::vector<std::uint32_t> positions;
    LayerMapRequest request;
};

struct Measure {
    static constexpr std::string_view name = "statistics";
    using Reply = Stats;

    ValuesName values;
};

struct CountBins {
    static constexpr std::string_view name = "histograms";
    using Reply = Histograms;

    std::vector<ValuesName> values;
    HistogramRequest request;
};

struct FindQuantiles {
    static constexpr std::string_view name = "quantiles";
    using Reply = std::vector<double>;

    ValuesName values;
    std::vector<double> shares;
};

struct FindSpectrum {
    static constexpr std::string_view name = "spectrum";
    using Reply = Spectrum;

    ValuesName values;
    SpectrumRequest request;
};

struct DrawHeatMap {
    static constexpr std::string_view name = "heat-map";
    using Reply = HeatMap;

    ValuesName values;
    HeatMapRequest request;
};

struct ReadCells {
    static constexpr std::string_view name = "cells";
    using Reply = Cells;

    ValuesName values;
    Plane plane;
    Region region;
};

struct ReadElements {
    static constexpr std::string_view name = "elements";
    using Reply = std::string;

    ValuesName values;
    ElementRange range;
};

struct Search {
    static constexpr std::string_view name = "search";
    using Reply = std::optional<std::uint64_t>;

    ValuesName values;
    Sought sought = Sought::NaN;
    std::uint64_t from = 0;
};

struct CountCodes {
    static constexpr std::string_view name = "codes";
    using Reply = CodeUsage;

    TensorName weight;
};

struct RankParts {
    static constexpr std::string_view name = "parts";
    using Reply = Ranking;

    ValuesName values; // a tensor's, or the difference of a pair
    std::optional<PartLayout> ofPair;
};

/// A PairResult, less the sources that only the host has.
struct PairFacts {
    struct Sides {
        DType left = DType::Unknown;
        DType right = DType::Unknown;
        Shape shape;
        Difference difference;
    };

    std::uint64_t pair = 0;
    Status status = Status::Pending;
    std::optional<Difference> difference;
    std::string explanation;
    std::optional<Sides> realigned;
    QuantizationError quantizationError = QuantizationError::NotJudged;
    double usualError = 0;
};

struct Compare {
    static constexpr std::string_view name = "compare";
    using Part = PairFacts;
    using Reply = ssh::Nothing;

    Subject subject;
    std::uint64_t pairs = 0;
};

struct ComparePair {
    static constexpr std::string_view name = "compare-pair";
    using Reply = PairFacts;

    ValuesName pair;
    Tolerance tolerance;
};

struct Conclude {
    static constexpr std::string_view name = "conclude";
    using Reply = Conclusions;

    Subject subject;
};

struct MatchValues {
    static constexpr std::string_view name = "match-values";
    using Reply = std::vector<std::string>;

    Subject subject;
};

struct ScanRun {
    static constexpr std::string_view name = "timeline";
    using Part = Timeline;
    using Reply = Timeline;

    std::string folder;
    std::vector<CheckpointChoice> checkpoints;
};

struct PlanExport {
    static constexpr std::string_view name = "plan";
    struct Reply {
        std::optional<std::uint64_t> freeBytes;
        bool outputExists = false;
        bool canResume = false;
        std::uint64_t outputBytes = 0;
        std::vector<std::string> notes;
    };

    /// Without it, only the place of the output is looked at.
    std::optional<CheckpointName> checkpoint;
    ExportOptions options;
};

struct MeasureLoss {
    static constexpr std::string_view name = "cast-loss";
    using Reply = std::vector<std::pair<std::size_t, CastLoss>>;

    CheckpointName checkpoint;
    ExportOptions options;
};

struct Export {
    static constexpr std::string_view name = "export";
    static constexpr bool writesFiles = true;
    using Reply = ExportOutcome;

    CheckpointName checkpoint;
    ExportOptions options;
};

struct Merge {
    static constexpr std::string_view name = "merge";
    static constexpr bool writesFiles = true;
    using Reply = ExportOutcome;

    MergeOptions merging;
    ExportOptions options;
};

/// An export that was planned elsewhere. The host reads each slot and each copied file, in order, from a loan.
struct Receive {
    static constexpr std::string_view name = "receive";
    static constexpr bool writesFiles = true;
    using Reply = ssh::Nothing;

    struct Slot {
        std::uint64_t offset = 0;
        std::string key;
        DType dtype = DType::Unknown;
        Shape shape;
        std::vector<std::uint64_t> crcOffsets;
        std::uint32_t crcSeed = 0;
    };
    struct File {
        std::string name;
        std::uint64_t size = 0;
        std::vector<Literal> literals;
        std::vector<Slot> slots;
        bool isCopy = false;
        bool slotIsWholeFile = false;
    };

    ExportOptions options;
    std::string digest;
    std::vector<File> files;
    std::uint64_t loan = 0;
};

} // namespace wscope::hosts
