#pragma once

#include "ui/document/page.h"
#include "ui/timeline/timeline_view.h"

#include <QTimer>

class QPushButton;

namespace wscope::ui {

class Banner;
class FilterBox;
class KeyTreeModel;
class KeyTreeView;
class StepList;

/// A folder of checkpoints: it offers each one, and shows how the tensors moved from step to step.
class RunPage : public Page {
    Q_OBJECT

public:
    RunPage(std::string location, RunListing listing);

    QString title() const override;
    std::string location() const override { return m_location; }
    QString status() const override;
    std::vector<std::string> command() const override;
    void land(const Landing& landing) override;
    void focusFilter() override;
    std::vector<std::string> modelsToMerge() const override;
    QString models() const override;
    bool isRun() const override { return true; }
    bool hasReport() const override { return m_timeline != nullptr; }
    void saveReport() override;
    /// Asks for a second run to overlay, or takes away the one that is there.
    void toggleOtherRun();

private:
    struct Latest;

    void scan();
    void watch();
    void compareWith(const RunListing& now);
    void showScanned(const ScannedRun& scanned);
    void offerEvent(const RunEvent& event);
    void overlay(const std::string& location);
    void buildTree();
    void showSelection();

    std::string m_location;
    std::vector<CheckpointChoice> m_choices;
    std::vector<std::string> m_fileStamps;
    TimelinePtr m_timeline;
    QString m_otherName; // of the run that is overlaid, if any
    std::string m_key;   // of what is selected, or is to be once there is a tree
    Banner* m_summary;
    Banner* m_news;
    Loader* m_loader;
    StepList* m_steps;
    KeyTreeModel* m_model;
    KeyTreeView* m_tree;
    FilterBox* m_filter;
    Banner* m_filterNotice;
    Loader* m_otherLoader;
    QPushButton* m_otherButton;
    TimelineView* m_view;
    QTimer m_poll;
    Task m_treeTask;
    Task m_looking;
};

} // namespace wscope::ui
