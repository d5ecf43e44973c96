#pragma once

#include "ui/compare/comparison_session.h"
#include "ui/compare/pair_tabs.h"

class QLabel;

namespace wscope::ui {

class Banner;
class MetricStrip;
class Loader;

/// One pair of tensors: how much they differ, why if that is known, and both of them beside their difference.
class PairView : public QWidget {
    Q_OBJECT

public:
    explicit PairView(QWidget* parent = nullptr);

    void setPair(const ComparisonState& state, std::uint32_t pair);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    /// For the tab that shows single values.
    void elementWanted(std::uint64_t element);

private:
    void showResult(const PairResult& result);

    std::pair<int, std::uint32_t> m_shown; // the generation and the pair

    QLabel* m_title;
    QLabel* m_subtitle;
    MetricStrip* m_metrics;
    Banner* m_explanation;
    Loader* m_loader;
    TabTable<PairValues, PairView>* m_tabs;
};

} // namespace wscope::ui
