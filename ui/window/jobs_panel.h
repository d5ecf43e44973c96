#pragma once

#include <QScrollArea>

class QLabel;
class QVBoxLayout;

namespace wscope::ui {

class JobQueue;

/// A line for each job, the newest on top: its progress and Cancel, and then how it ended.
class JobsPanel : public QScrollArea {
    Q_OBJECT

public:
    explicit JobsPanel(JobQueue& queue);

signals:
    void openRequested(const std::string& location);
    void compareRequested(const std::string& source, const std::string& output);

private:
    void showEntry(std::size_t position);
    QWidget* lineFor(std::size_t position);

    JobQueue& m_queue;
    QVBoxLayout* m_list;
    QLabel* m_empty;
    std::vector<QWidget*> m_lines;
};

} // namespace wscope::ui
