#pragma once

#include "core/base/job.h"
#include "core/export/plan/options.h"

namespace wscope {

struct PlannedTensor {
    std::string key;
    Tensor source; // under its key before renaming
    SourcePtr written;
    SourcePtr writtenValues; // what a loader will make of it, with any scales applied

    std::shared_ptr<const Encoding> encoding; // if it is written as a quantized weight, or as a companion of one
    bool isCompanion = false;

    /// True for a scale or the like that quantizing has made. Its source is then its weight's.
    bool isAdded() const { return isCompanion && !source.isCompanion; }
    bool isCast() const { return written != source.stored && !isAdded(); }
    std::uint64_t sourceBytes() const { return isAdded() ? 0 : source.bytes(); }
    /// With the companions of a quantized weight.
    std::uint64_t wholeSourceBytes() const;
    std::uint64_t wholeWrittenBytes() const;
    /// A dtype, or a scheme such as "int4".
    std::string sourceLabel() const;
    std::string writtenLabel() const;
};

/// Every file, offset and size of an export, known before a byte is written.
struct ExportPlan {
    CheckpointPtr source;
    ExportOptions options;
    std::vector<PlannedTensor> tensors;
    Layout layout;
    std::string stagesDigest;               // of each stage's settings
    std::uint64_t sourceBytes = 0;          // of the tensors, as they are stored now
    std::uint64_t outputBytes = 0;          // of all the files
    std::optional<std::uint64_t> freeBytes; // where they will go
    bool outputExists = false;
    CheckpointPtr opened; // what was given, before a recipe or a reference made `source` of it
    /// Why the result would not load, as far as its keys, shapes and config show. Empty unless it was audited.
    std::vector<Finding> faults;
};

enum class Auditing { IfEdited, Always };

/// Throws if the export cannot be done as asked. It may open a reference checkpoint, and with
/// OverflowPolicy::KeepDType it reads the tensors that could overflow, so it belongs in a job.
ExportPlan planExport(CheckpointPtr source, const ExportOptions& options, const Job& job = {},
                      Auditing auditing = Auditing::IfEdited);

} // namespace wscope
