#pragma once

#include "ui/compare/comparison_session.h"

class QLabel;
class QPushButton;
class QStackedWidget;
class QToolButton;

namespace wscope::ui {

class Banner;
class ChangesView;
class PairBrowser;
class PairView;
class ProgressLine;

/// Two checkpoints: a sentence on what happened, their aligned tree, and a view of what is selected in it.
class ComparisonPage : public Page {
    Q_OBJECT

public:
    ComparisonPage(const Side& left, const Side& right);

    QString title() const override;
    QString status() const override;
    std::vector<std::string> command() const override;
    bool showsEdits() const override { return m_session->left().edited || m_session->right().edited; }
    void land(const Landing& landing) override;
    void focusFilter() override;
    std::vector<std::string> modelsToMerge() const override
    {
        return {m_session->left().location, m_session->right().location};
    }
    bool canReload() const override { return true; }
    void reload() override { m_session->refreshSides(true); }
    bool hasReport() const override { return m_session->state() != nullptr; }
    void saveReport() override;

    const ComparisonSession& session() const { return *m_session; }
    void goToDifference(int step);
    void swapSides();
    void askForMatching();
    void askForAdapter();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeControls();
    void showState();
    void showStage();
    void showSelection();
    void filterByChips();

    ComparisonSession* m_session;
    QLabel* m_summary;
    QLabel* m_conclusions;
    std::map<Status, QToolButton*> m_chips;
    QPushButton* m_matchValues = nullptr;
    QPushButton* m_extract = nullptr;
    ProgressLine* m_progress;
    Banner* m_notice;
    PairBrowser* m_browser;
    ChangesView* m_changes;
    PairView* m_pair;
    QStackedWidget* m_views;
};

} // namespace wscope::ui
