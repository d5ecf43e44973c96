#include "core/analysis/audit/audit.h"

#include "core/analysis/audit/subject.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

using checks::Subject;

/// Runs checks in the table's order, and keeps what they find short and free of repeats.
class Auditor {
public:
    Auditor(const Checkpoint& checkpoint, const Job& job, Needs depth, Severity lowest = Severity::Note)
        : m_subject{.checkpoint = checkpoint, .job = job, .depth = depth}, m_lowest(lowest)
    {
        for (const Finding& finding : checkpoint.findings) {
            if (finding.severity != Severity::Note) {
                m_subject.absentKeys.insert(finding.keys.begin(), finding.keys.end());
            }
        }
        runAll(Needs::Index);
    }

    void judgeValues(const StatsCache& cache)
    {
        m_subject.takeStatistics(cache);
        runAll(Needs::Statistics);
        runAll(Needs::Reading);
    }

    std::vector<Finding> takeFindings()
    {
        std::erase_if(m_subject.findings, [&](const Finding& finding) { return finding.severity < m_lowest; });
        std::ranges::stable_sort(m_subject.findings, std::greater(), &Finding::severity);
        return std::move(m_subject.findings);
    }

    Audit finish()
    {
        Audit audit{.checksRun = m_checksRun};
        const StatsCache* cache = m_subject.cache;
        for (const Tensor& tensor : m_subject.checkpoint.tensors) {
            if (const Error* problem = tensor.values->problem()) {
                audit.notScanned.push_back({tensor.key, problem->cause()});
            } else if (cache != nullptr && cache->find(tensor.values)) {
                ++audit.scannedTensors;
            } else if (const auto failure = cache != nullptr ? cache->failure(tensor.values) : std::nullopt) {
                audit.notScanned.push_back({tensor.key, failure->cause()});
            }
        }
        if (cache == nullptr) {
            audit.notChecked.emplace_back("the values");
        } else if (!audit.notScanned.empty()) {
            audit.notChecked.push_back("the values of " + countOf(audit.notScanned.size(), "tensor"));
        }
        if (!m_subject.isWhole()) {
            audit.notChecked.emplace_back("whether tensors are missing (this is not a whole model)");
        } else if (!declaresModel(m_subject.checkpoint)) {
            audit.notChecked.emplace_back("sizes and layer counts (there is no config)");
        }
        audit.notChecked.insert(audit.notChecked.end(), m_subject.notChecked.begin(), m_subject.notChecked.end());
        audit.findings = takeFindings();
        return audit;
    }

private:
    void runAll(Needs needs)
    {
        for (const Check& check : allChecks()) {
            if (check.needs != needs || needs > m_subject.depth || check.severity < m_lowest) {
                continue;
            }
            m_subject.job.throwIfStopped();
            // The errors go first, as they may withdraw a tensor's statistics.
            if (needs == Needs::Statistics && check.severity != Severity::Error && m_subject.rolePositions.empty()) {
                m_subject.groupByRole();
            }
            check.run(m_subject);
            adoptFindings(check);
            ++m_checksRun;
        }
    }

    void adoptFindings(const Check& check)
    {
        std::vector<Finding>& findings = m_subject.findings;
        std::size_t added = 0;
        for (Finding& finding : findings) {
            // A check may also raise a finding under a related id.
            const Check* own = finding.check.empty() ? &check : findCheck(finding.check);
            if (own != nullptr && (finding.check.empty() || finding.severity != own->severity)) {
                added += finding.check.empty() ? 1 : 0;
                finding.check = own->id;
                finding.severity = own->severity;
                markExplained(finding);
            }
        }
        if (added > Subject::mostApart) {
            const auto rest = findings.end() - static_cast<std::ptrdiff_t>(added - Subject::mostApart / 2);
            std::vector<std::string> keys;
            for (const Finding& finding : std::span(rest, findings.end())) {
                keys.insert(keys.end(), finding.keys.begin(), finding.keys.end());
            }
            *rest = checks::findingForTheRest(*rest, std::move(keys));
            findings.erase(rest + 1, findings.end());
        }
    }

    /// A fault in a name says nothing about the tensor's shape or values.
    void markExplained(const Finding& finding)
    {
        if (finding.severity == Severity::Note || finding.keys.empty() || finding.check == "unloadable-keys") {
            return;
        }
        if (!m_index) {
            m_index.emplace(m_subject.checkpoint);
        }
        for (const std::string& key : finding.keys) {
            if (const std::optional<std::size_t> tensor = m_index->find(key)) {
                m_subject.explained[*tensor] = true;
            }
        }
    }

    Subject m_subject;
    Severity m_lowest;
    std::size_t m_checksRun = 0;
    std::optional<TensorIndex> m_index;
};

/// A message to follow a colon, with no full stop. A key or a name at its start keeps its capital.
std::string clauseOf(std::string message)
{
    const std::string_view word = std::string_view(message).substr(0, message.find(' '));
    if (!word.empty() &&
        std::ranges::all_of(word.substr(1), [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
        message.replace(0, 1, toLower(word.substr(0, 1)));
    }
    message.resize(std::min(message.find(". "), message.size() - (message.ends_with('.') ? 1 : 0)));
    return message;
}

} // namespace

std::size_t Audit::count(Severity severity) const
{
    return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
}

std::string Audit::summary() const
{
    std::vector<std::string> counts;
    for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
        if (count(severity) > 0) {
            counts.push_back(countOf(count(severity), nameOf(severity)));
        }
    }
    std::string text = counts.empty() ? "No findings" : listOf(counts);
    text += scannedTensors > 0 ? " in " + countOf(scannedTensors, "tensor") : ", with no values scanned";
    return notScanned.empty() ? text
                              : fmt::format("{}; {} could not be scanned", text, countOf(notScanned.size(), "tensor"));
}

bool Audit::isSound() const
{
    return count(Severity::Error) + count(Severity::Warning) == 0 && notScanned.empty() && scannedTensors > 0;
}

std::string Audit::verdict() const
{
    const std::size_t alarms = count(Severity::Error) + count(Severity::Warning);
    if (alarms == 0) {
        const std::string aside =
            ignored > 0 ? fmt::format(", apart from {}", countOf(ignored, "ignored finding")) : "";
        return fmt::format("Nothing wrong in {}{}.", countOf(checksRun, "check"), aside);
    }
    const Check* check = findCheck(findings.front().check);
    const std::string others = alarms > 1 ? fmt::format(" (and {})", countOf(alarms - 1, "more fault")) : "";
    return fmt::format("{}: {}{}.", check != nullptr ? check->outcome : "This looks wrong",
                       clauseOf(findings.front().message), others);
}

std::string Audit::caveat() const
{
    return notChecked.empty() ? "" : fmt::format("Not checked: {}.", listOf(notChecked, notChecked.size()));
}

void Audit::ignore(const std::function<bool(const Finding&)>& isAccepted)
{
    ignored += std::erase_if(findings, isAccepted);
}

Audit auditStructure(const Checkpoint& checkpoint)
{
    return Auditor(checkpoint, Job::current(), Needs::Index).finish();
}

Audit auditCheckpoint(const Checkpoint& checkpoint, StatsCache& cache, const Job& job)
{
    scanStats(checkpoint, cache, job);
    Auditor auditor(checkpoint, job, Needs::Reading);
    auditor.judgeValues(cache);
    return auditor.finish();
}

std::vector<Finding> auditErrors(const Checkpoint& checkpoint, const StatsCache& cache, const Job& job)
{
    Auditor auditor(checkpoint, job, Needs::Statistics, Severity::Error);
    auditor.judgeValues(cache);
    return auditor.takeFindings();
}

} // namespace wscope
