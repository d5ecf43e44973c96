#include "ui/export/export_dialog.h"

#include "core/io/location.h"
#include "core/service/editing.h"
#include "ui/base/locations.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/export/export_form.h"
#include "ui/export/export_job.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/metric_strip.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"
#include "ui/widgets/view_tabs.h"

#include <QApplication>
#include <QScrollArea>
#include <QtWidgets>

namespace wscope::ui {
namespace {

enum Tab { LossTab, FilesTab, LeftOutTab, MatchesTab };

bool lacksRoom(const ExportPlan& plan)
{
    return plan.freeBytes && *plan.freeBytes < plan.outputBytes && !plan.options.resume;
}

std::vector<ShownMetric> metricsOf(const ExportPlan& plan)
{
    return {{"Tensors", integerText(plan.tensors.size())},
            {"Size now", bytesText(plan.sourceBytes)},
            {"Will write", bytesText(plan.outputBytes), Tone::Accent},
            {"Free there", plan.freeBytes ? bytesText(*plan.freeBytes) : "unknown",
             lacksRoom(plan) ? Tone::Error : Tone::Text}};
}

} // namespace

ExportDialog::ExportDialog(Document& document, std::vector<std::string> selected, QWidget* parent)
    : Dialog(parent, "Export " + oneLine(titleOf(document.location()))), m_document(document),
      m_snapshot(document.snapshot()), m_form(new ExportForm(*m_snapshot, std::move(selected))), m_planner(new Loader),
      m_verdict(new Banner), m_faults(new Banner), m_headline(paragraph()), m_matchCounts(paragraph({}, Tone::Accent)),
      m_metrics(new MetricStrip), m_notes(paragraph({}, Tone::Muted)), m_tabs(new ViewTabs), m_loss(new CastLossView),
      m_files(new ListTableModel({{"File"}, {"Tensors", true}, {"Size", true}}, this)),
      m_leftOut(new ListTableModel({{"Key"}, {"Why"}}, this)),
      m_matches(new ListTableModel({{"Pattern"}, {"Key"}}, this)), m_hint(new ElidedLabel(Tone::Muted)),
      m_copy(menuButton("&Copy command")), m_slurm(menuButton("Hand to Slurm")), m_export(new QPushButton("&Export"))
{

    resize(1080, 640);
    auto* scroller = new QScrollArea;
    scroller->setWidget(m_form);
    scroller->setWidgetResizable(true);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setFixedWidth(std::max(fontMetrics().averageCharWidth() * 68, m_form->minimumSizeHint().width() + 16));
    connect(qApp, &QApplication::focusChanged, scroller, [scroller](QWidget*, QWidget* focused) {
        if (scroller->isAncestorOf(focused)) {
            scroller->ensureWidgetVisible(focused, 0, 8);
        }
    });
    QHBoxLayout* halves = row({scroller});
    halves->setSpacing(0);
    halves->addWidget(makePreview(), 1);
    QVBoxLayout* layout = column(this);
    layout->addLayout(halves, 1);
    layout->addLayout(makeButtons());

    makePrimary(m_export);
    m_typingPause.setSingleShot(true);
    m_typingPause.setInterval(120);
    connect(&m_typingPause, &QTimer::timeout, this, &ExportDialog::plan);
    connect(m_form, &ExportForm::changed, this, [this] {
        m_planner->clear();
        m_unmatched.clear();
        m_plan = nullptr;
        m_export->setEnabled(false);
        m_copy->setEnabled(false);
        m_slurm->setEnabled(false);
        m_typingPause.start();
    });
    connect(&document, &Document::snapshotChanged, this, [this] {
        m_snapshot = m_document.snapshot();
        emit m_form->changed();
    });
    connect(m_planner, &Loader::failed, this, [this] { showPlan(nullptr); });
    connect(m_loss, &CastLossView::measured, this, &ExportDialog::showVerdict);
    connect(m_loss, &CastLossView::spareWanted, m_form, &ExportForm::spare);
    showMatches({});
    showPlan(nullptr);
    plan();
}

void ExportDialog::chooseSelection()
{
    m_form->chooseSelection();
}

void ExportDialog::accept()
{
    if (m_export->isEnabled()) {
        JobQueue::of(this).add(exportJob("Export", m_snapshot->checkpoint, m_plan->options));
        QDialog::accept();
    }
}

QWidget* ExportDialog::makePreview()
{
    m_tabs->insertTab(LossTab, m_loss, "What the cast loses");
    m_tabs->insertTab(FilesTab, new TableView("Files to write", m_files, {"", "Tensors  ", "888.8 MB"}), "Files");
    m_tabs->insertTab(
        LeftOutTab, new TableView("Left out", m_leftOut, {"optimizer.param_groups.0.weight_decay   ", ""}), "Left out");
    m_tabs->insertTab(MatchesTab, new TableView("Matches", m_matches, {"a pattern of some length", ""}), "Matches");
    m_headline->setObjectName("headline");
    m_headline->setFont(scaledFont(font(), 1.15, QFont::DemiBold));
    m_headline->setContentsMargins(16, 12, 16, 0);
    m_matchCounts->setObjectName("matchCounts");
    m_matchCounts->setContentsMargins(16, 0, 16, 6);
    m_metrics->setObjectName("planMetrics");
    m_notes->setContentsMargins(16, 0, 16, 6);
    auto* preview = new QWidget;
    makeSurface(preview);
    QVBoxLayout* layout = column(preview);
    layout->addWidget(m_headline);
    layout->addLayout(row({m_metrics}, {16, 12, 16, 8}));
    layout->addWidget(m_notes);
    layout->addWidget(m_matchCounts);
    layout->addWidget(m_planner);
    layout->addWidget(m_faults);
    layout->addWidget(m_verdict);
    layout->addWidget(m_tabs, 1);
    return preview;
}

QLayout* ExportDialog::makeButtons()
{

    m_copy->menu()->addAction("For this machine", this, [this] { copyCommand(0); });
    for (const int tasks : {4, 16, 64}) {
        m_copy->menu()->addAction(QString("For Slurm, as %1 tasks").arg(tasks), this,
                                  [this, tasks] { copyCommand(tasks); });
        m_slurm->menu()->addAction(QString("As %1 tasks").arg(tasks), this, [this, tasks] { submitToSlurm(tasks); });
    }

    if (!m_snapshot->recipe.empty()) {
        m_hint->setText("Your edits are included. For the command, save them as recipe.json from the File menu.");
    }

    connect(m_export, &QPushButton::clicked, this, &ExportDialog::accept);
    return row({m_copy, m_slurm, m_hint, nullptr, pushButton("Cancel", this, [this] { reject(); }), m_export},
               {16, 10, 16, 10});
}

void ExportDialog::plan()
{
    ExportOptions options;
    try {
        options = m_form->options();
    } catch (const Error& error) {
        showPlan(nullptr);
        m_planner->banner().say(Tone::Warning, describe(error));
        return;
    }
    m_planner->load(
        "Planning",
        [checkpoint = m_snapshot->checkpoint, options, patterns = m_form->patterns()](const Job& job) {
            return service::preview(checkpoint, options, patterns, job);
        },
        [this](const ExportPreview& planned) {
            m_summary = oneLine(planned.summary);
            showMatches(planned.matches);
            showPlan(planned.plan);
            if (planned.plan) {
                m_form->offer(planned.plan->outputExists, planned.canResume);
            }
        });
}

void ExportDialog::showPlan(const PlanPtr& plan)
{
    m_plan = plan;
    m_loss->setPlan(plan);
    m_metrics->setMetrics(plan ? metricsOf(*plan) : std::vector<ShownMetric>());
    QStringList notes;
    if (plan) {
        if (service::writesOnHost(*plan)) {
            notes << "The host does this itself, and no weight crosses the link.";
        } else if (const std::uint64_t bytes = service::bytesOverLink(*plan); bytes > 0) {
            notes << "This moves " + bytesText(bytes) + " over the link.";
        }
        std::ranges::transform(plan->layout.notes, std::back_inserter(notes), oneLine);
    }
    m_notes->setText(notes.join(' '));
    m_notes->setVisible(!notes.isEmpty());
    m_files->setRows(plan ? plan->layout.files.size() : 0, [plan](std::size_t position) {
        const FileLayout& file = plan->layout.files[position];
        const bool hasTensors = !file.slots.empty() && !file.slotIsWholeFile;
        return std::vector<ListTableModel::Text>{
            {oneLine(file.name.empty() ? baseName(plan->options.output) : file.name)},
            {hasTensors ? integerText(file.slots.size()) : "", Tone::Muted},
            {bytesText(file.size)}};
    });
    m_leftOut->setRows(plan ? plan->layout.leftOut.size() : 0, [plan](std::size_t position) {
        const Omission& omission = plan->layout.leftOut[position];
        return std::vector<ListTableModel::Text>{{oneLine(omission.key)}, {oneLine(omission.reason), Tone::Muted}};
    });
    m_tabs->setTabText(LossTab,
                       plan && !plan->options.quantize.empty() ? "What quantizing loses" : "What the cast loses");
    m_tabs->setTabText(FilesTab, QString("Files (%1)").arg(m_files->rowCount()));
    m_tabs->setTabText(LeftOutTab, QString("Left out (%1)").arg(m_leftOut->rowCount()));
    m_tabs->setAvailable(m_tabs->widget(LeftOutTab), m_leftOut->rowCount() > 0);
    m_tabs->setAvailable(m_loss, plan && std::ranges::any_of(plan->tensors, &PlannedTensor::isCast));
    showFaults();
    showVerdict();
}

void ExportDialog::showMatches(const std::vector<PatternMatch>& matches)
{
    const auto rows = std::make_shared<std::vector<std::pair<std::string, std::string>>>();
    QStringList counts;
    m_unmatched.clear();
    for (const PatternMatch& match : matches) {
        const QString pattern = "“" + oneLine(match.pattern) + "”";
        if (match.keys.empty()) {
            m_unmatched << pattern;
        } else if (match.keys.front() != match.pattern) {
            counts << pattern + " matches " + countText(match.keys.size(), "key") + ".";
        }
        for (const std::string& key : match.keys) {
            rows->emplace_back(match.pattern, key);
        }
    }
    m_matchCounts->setText(counts.join(' '));
    m_matchCounts->setVisible(!counts.isEmpty());
    m_matches->setRows(rows->size(), [rows](std::size_t position) {
        return std::vector<ListTableModel::Text>{{oneLine((*rows)[position].first), Tone::Muted},
                                                 {oneLine((*rows)[position].second)}};
    });
    m_tabs->setTabText(MatchesTab, QString("Matches (%1)").arg(rows->size()));
    m_tabs->setAvailable(m_tabs->widget(MatchesTab), !rows->empty());
}

void ExportDialog::showFaults()
{
    if (!m_plan || m_plan->faults.empty()) {
        m_faults->say(Tone::Error, {});
        return;
    }
    m_faults->say(Tone::Error, "This would not load as it is. " + faultsText(m_plan->faults));
    // An export may have renamed the keys, so the repair is that of the same fault in the document.
    std::vector<Finding> own = service::loadFaultsIn(*m_snapshot->structuralFindings);
    std::erase_if(own, [&](const Finding& fault) {
        return std::ranges::count(m_plan->faults, fault.check, &Finding::check) == 0;
    });
    if (const std::optional<Edit> repair = firstRepairOf(own, *m_snapshot->checkpoint)) {
        QWidget* button = m_faults->addButton("Repair", [this, edit = *repair] {
            m_document.apply({edit}, {}, [faults = QPointer(m_faults)](const Error& error) {
                if (faults) {
                    faults->sayError(error);
                }
            });
        });
        button->setToolTip(plainToolTip(oneLine(describe(*repair))));
    }
}

void ExportDialog::showVerdict()
{
    const auto [values, tensors] = m_loss->overflows();
    m_verdict->say(Tone::Accent, {});
    const QString fits = m_loss->isMeasured() && values == 0 ? " Nothing overflows." : "";
    m_headline->setText(m_plan ? m_summary + fits : QString());
    if (!m_unmatched.isEmpty()) {
        m_verdict->say(
            Tone::Error,
            "No key matches " + m_unmatched.join(" or ") +
                ". Correct it or take it out. Terms with spaces between them must all hold; commas give alternatives.");
    } else if (m_plan && m_plan->outputExists && !m_plan->options.overwrite) {
        m_verdict->say(Tone::Warning,
                       "Something is already there. Choose another place, or tick “Replace what is there”.");
    } else if (m_plan && lacksRoom(*m_plan)) {
        m_verdict->say(Tone::Error, "There is not enough room there. Free some, or choose another place.");
    } else if (m_plan && values > 0 && m_plan->options.onOverflow == OverflowPolicy::Error) {
        m_verdict->say(Tone::Error,
                       countText(values, "value") + " in " + countText(tensors, "tensor") + " would overflow.");
        m_verdict->addButton("&Keep those tensors in their dtype", [this] { m_form->keepTensorsAtRisk(); });
    }
    m_export->setEnabled(m_plan && m_verdict->text().isEmpty());
    m_copy->setEnabled(m_plan != nullptr);
    m_slurm->setVisible(m_plan && service::writesOnHost(*m_plan));
    m_slurm->setEnabled(m_export->isEnabled());
}

void ExportDialog::submitToSlurm(unsigned tasks)
{
    if (!m_plan) {
        return; // The plan was withdrawn while the menu was open.
    }
    const auto work = [plan = m_plan, tasks](const Job& job) {
        return oneLine(service::submitToSlurm(*plan, tasks, job));
    };
    JobQueue::of(this).add(
        {.title = "Hand " + oneLine(baseName(m_plan->options.output)) + " to Slurm", .work = work, .isExport = false});
    QDialog::accept();
}

void ExportDialog::copyCommand(int slurmTasks) const
{
    std::vector<std::string> words = convertArguments(m_snapshot->checkpoint->location, m_plan->options);
    if (!m_snapshot->recipe.empty()) {
        words.insert(words.end(), {"--recipe", "recipe.json"});
    }
    if (slurmTasks > 0) {
        words.insert(words.end(), {"--slurm", std::to_string(slurmTasks)});
    }
    copyText(wscopeCommand(words));
    m_hint->setText(m_snapshot->recipe.empty()
                        ? "Copied."
                        : "Copied. For it to work, save your edits as recipe.json from the File menu.");
    setTone(m_hint, Tone::Accent);
}

} // namespace wscope::ui
