#pragma once

#include "core/analysis/spectra/spectrum.h"
#include "core/export/plan/options.h"
#include "core/kernels/difference.h"
#include "core/merge/merge.h"

namespace wscope::cli {

enum class Command { List, Stats, Audit, Diff, Timeline, Spectrum, Convert, Merge, ExtractLora };

struct Arguments {
    Command command = Command::List;
    std::vector<std::string> paths;
    Selection selection;
    bool serves = false;
    bool json = false;
    bool quiet = false;
    bool partial = false;
    unsigned threads = 0;

    bool sha256 = false;
    std::size_t bins = 64;
    std::string report;
    std::vector<std::string> ignoredChecks;

    Tolerance tolerance;
    std::vector<std::string> renames;
    std::vector<std::string> onlyChanged;
    std::string leftRoot;
    std::string rightRoot;
    bool showAll = false;
    bool showParts = false;
    bool matchesValues = false;
    std::string rulesRecipe;

    std::string base;
    SpectrumRequest spectrum;

    MergeOptions merging;
    ExportOptions exporting;

    bool dryRun = false;
    unsigned part = 0; // of `parts`, from 1
    unsigned parts = 0;
    bool finish = false;
    unsigned slurmTasks = 0;
    std::vector<std::string> sbatchOptions;
};

/// Nothing if it has only printed help or the version. Throws Error for a command line that cannot be read.
std::optional<Arguments> parseArguments(int count, const char* const* words);

} // namespace wscope::cli
