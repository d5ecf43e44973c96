#include "ui/timeline/step_list.h"

#include "ui/base/text.h"
#include "ui/export/merge_dialogs.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <QPushButton>

namespace wscope::ui {
namespace {

ListTableModel::Text healthOf(const Timeline* timeline, std::size_t position)
{
    if (timeline == nullptr || position >= timeline->steps.size()) {
        return {"not scanned", Tone::Muted};
    }
    const TimelineStep& step = timeline->steps[position];
    if (!step.failure.empty()) {
        return {"unreadable", Tone::Error};
    }
    const auto event = std::ranges::find(timeline->events, position, &RunEvent::after);
    if (step.errors.empty() && event != timeline->events.end()) {
        return {toQt(nameOf(event->kind)).replace('-', ' '), Tone::Warning, oneLine(event->message)};
    }
    // What follows an event may load, but is not known to be sound.
    const bool isBeforeTrouble = timeline->events.empty() || position <= timeline->events.front().before;
    return step.errors.empty() ? ListTableModel::Text{"no errors", isBeforeTrouble ? Tone::Good : Tone::Muted}
                               : ListTableModel::Text{countText(step.errors.size(), "error"), Tone::Error};
}

} // namespace

StepList::StepList(std::vector<CheckpointChoice> choices)
    : m_choices(std::move(choices)), m_model(new ListTableModel({{"Checkpoint"}, {"Step", true}, {"Health"}}, this)),
      m_table(new TableView("Checkpoints", m_model, {"", "8,888,888", "optimizer reset"})),
      m_open(pushButton("Open", this, [this] { emit m_table->rowActivated(m_table->selectedRowNumbers().front()); })),
      m_compare(pushButton({}, this, [this] { compareSelected(); })),
      m_average(pushButton("Average…", this, [this] { askToMerge(this, selectedLocations()); }))
{
    makeSurface(this);
    setFocusProxy(m_table);
    QVBoxLayout* layout = column(this);
    layout->addWidget(m_table, 1);
    layout->addLayout(row({m_open, m_compare, m_average, nullptr}, {8, 6, 8, 8}));
    m_model->setRows(m_choices.size(), [this](std::size_t position) {
        const CheckpointChoice& choice = m_choices[position];
        return std::vector<ListTableModel::Text>{{oneLine(choice.label)},
                                                 {choice.step ? integerText(*choice.step) : QString(), Tone::Muted},
                                                 healthOf(m_timeline.get(), position)};
    });
    connect(m_table, &TableView::rowActivated, this, [this](int row) { emit openRequested(m_choices[row].location); });
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &StepList::enableButtons);
    m_table->selectRow(m_model->rowCount() - 1);
    enableButtons();
}

void StepList::setTimeline(TimelinePtr timeline)
{
    m_timeline = std::move(timeline);
    m_table->viewport()->update();
}

std::vector<std::string> StepList::selectedLocations() const
{
    std::vector<std::string> locations;
    std::ranges::transform(m_table->selectedRowNumbers(), std::back_inserter(locations),
                           [this](int line) { return m_choices[line].location; });
    return locations;
}

void StepList::compareSelected()
{
    const std::vector<int> rows = m_table->selectedRowNumbers();
    emit compareRequested(m_choices[rows.size() == 2 ? rows.front() : rows.front() - 1].location,
                          m_choices[rows.back()].location);
}

void StepList::enableButtons()
{
    const std::vector<int> rows = m_table->selectedRowNumbers();
    m_open->setEnabled(rows.size() == 1);
    m_average->setVisible(rows.size() > 1);
    m_compare->setEnabled(rows.size() == 2 || (rows.size() == 1 && rows.front() > 0));
    m_compare->setText(rows.size() > 1 ? "Compare these two" : "Compare with the one before");
}

} // namespace wscope::ui
