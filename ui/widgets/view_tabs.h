#pragma once

#include <QTabWidget>

namespace wscope::ui {

/// Tabs that come and go with the selection, and that return to the one the user chose once it applies again.
class ViewTabs : public QTabWidget {
    Q_OBJECT

public:
    explicit ViewTabs(QWidget* parent = nullptr);

    void setAvailable(QWidget* view, bool available);
    /// Takes a tab's title in any case, with or without its spaces: "heat-map". False if none has that name.
    bool choose(const QString& name);
    /// `step` is 1 or -1. It goes round from the end to the start.
    void cycle(int step);

private:
    int m_chosen = 0;
    bool m_adjusting = false;
};

} // namespace wscope::ui
