#pragma once

#include "ui/timeline/timeline_view.h"

class QPushButton;

namespace wscope::ui {

class ListTableModel;
class TableView;

/// The checkpoints of a run with their health. One can be opened, two compared, and several averaged.
class StepList : public QWidget {
    Q_OBJECT

public:
    explicit StepList(std::vector<CheckpointChoice> choices);

    /// As far as it has got.
    void setTimeline(TimelinePtr timeline);

    std::vector<std::string> selectedLocations() const;

signals:
    void openRequested(const std::string& location);
    void compareRequested(const std::string& earlier, const std::string& later);

private:
    void compareSelected();
    void enableButtons();

    std::vector<CheckpointChoice> m_choices;
    TimelinePtr m_timeline;
    ListTableModel* m_model;
    TableView* m_table;
    QPushButton* m_open;
    QPushButton* m_compare;
    QPushButton* m_average;
};

} // namespace wscope::ui
