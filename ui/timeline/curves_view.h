#pragma once

#include "core/service/runs.h"

#include <QScrollArea>

namespace wscope::ui {

class LinePlot;

struct NamedCurves {
    QString name; // of the run
    RunCurves curves;
};

/// What was logged above what the weights did, on one step axis with one cursor, for one run or two.
class CurvesView : public QScrollArea {
    Q_OBJECT

public:
    CurvesView();

    /// The first run gives the marks. `subject` names the tensor or group in saved figures.
    void setRuns(std::span<const NamedCurves> runs, const QString& subject);

private:
    std::vector<LinePlot*> m_logs;
    std::vector<LinePlot*> m_metrics;
};

} // namespace wscope::ui
