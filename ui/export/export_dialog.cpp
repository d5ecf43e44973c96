#include "ui/export/export_dialog.h"

#include "core/io/location.h"
#include "ui/base/locations.h"
#include "ui/base/text.h"
#include "ui/export/export_form.h"
#include "ui/export/export_job.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/metric_strip.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"
#include "ui/widgets/view_tabs.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

enum Tab { LossTab, FilesTab, LeftOutTab };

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

ExportDialog::ExportDialog(SnapshotPtr snapshot, std::vector<std::string> selected, QWidget* parent)
    : Dialog(parent, "Export " + oneLine(titleOf(snapshot->checkpoint->location))), m_snapshot(std::move(snapshot)),
      m_form(new ExportForm(*m_snapshot->checkpoint, std::move(selected))), m_planner(new Loader),
      m_verdict(new Banner), m_metrics(new MetricStrip), m_notes(paragraph({}, Tone::Muted)), m_tabs(new ViewTabs),
      m_loss(new CastLossView), m_files(new ListTableModel({{"File"}, {"Tensors", true}, {"Size", true}}, this)),
      m_leftOut(new ListTableModel({{"Key"}, {"Why"}}, this)), m_hint(new ElidedLabel(Tone::Muted)),
      m_copy(menuButton("&Copy command")), m_export(new QPushButton("&Export"))
{

    resize(1060, 600);
    m_form->setFixedWidth(fontMetrics().averageCharWidth() * 66);
    QHBoxLayout* halves = row({m_form});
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
        m_plan = nullptr;
        m_export->setEnabled(false);
        m_copy->setEnabled(false);
        m_typingPause.start();
    });
    connect(m_planner, &Loader::failed, this, [this] { showPlan(nullptr); });
    connect(m_loss, &CastLossView::measured, this, &ExportDialog::showVerdict);
    connect(m_loss, &CastLossView::spareWanted, m_form, &ExportForm::spare);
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
    m_metrics->setObjectName("planMetrics");
    m_notes->setContentsMargins(16, 0, 16, 6);
    auto* preview = new QWidget;
    makeSurface(preview);
    QVBoxLayout* layout = column(preview);
    layout->addLayout(row({m_metrics}, {16, 12, 16, 8}));
    layout->addWidget(m_notes);
    layout->addWidget(m_planner);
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
    }

    if (!m_snapshot->recipe.empty()) {
        m_hint->setText("Your edits are included. For the command, save them as recipe.json from the File menu.");
    }

    connect(m_export, &QPushButton::clicked, this, &ExportDialog::accept);
    return row({m_copy, m_hint, nullptr, pushButton("Cancel", this, [this] { reject(); }), m_export}, {16, 10, 16, 10});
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
        [checkpoint = m_snapshot->checkpoint, options](const Job& job) {
            return service::preview(checkpoint, options, job);
        },
        [this](const ExportPreview& planned) {
            showPlan(planned.plan);
            m_form->offer(planned.plan->outputExists, planned.canResume);
        });
}

void ExportDialog::showPlan(const PlanPtr& plan)
{
    m_plan = plan;
    m_loss->setPlan(plan);
    m_metrics->setMetrics(plan ? metricsOf(*plan) : std::vector<ShownMetric>());
    QStringList notes;
    if (plan) {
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
    showVerdict();
}

void ExportDialog::showVerdict()
{
    const auto [values, tensors] = m_loss->overflows();
    m_verdict->say(Tone::Accent, {});
    if (m_plan && m_plan->outputExists && !m_plan->options.overwrite) {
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
