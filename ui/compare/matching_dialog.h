#pragma once

#include "ui/compare/comparison_session.h"
#include "ui/widgets/form_dialog.h"

class QLabel;

namespace wscope::ui {

class ListTableModel;
class ProgressLine;

/// Rename rules, roots and the tolerance of a comparison, with a live preview of how the keys would pair up.
class MatchingDialog : public FormDialog {
    Q_OBJECT

public:
    /// The session's sides are open.
    MatchingDialog(ComparisonSession& session, QWidget* parent);

    /// Adds the rules that the values of the unmatched tensors show.
    void matchByValues();

private:
    void saveRules();
    AlignOptions options() const;
    void preview();
    void showAlignment(const std::shared_ptr<const Alignment>& alignment);

    CheckpointPtr m_left;
    CheckpointPtr m_right;
    QLineEdit* m_rules;
    QLineEdit* m_leftRoot;
    QLineEdit* m_rightRoot;
    QLabel* m_count;
    ProgressLine* m_progress;
    ListTableModel* m_pairs;
    Task m_aligning;
    Task m_matching;
};

} // namespace wscope::ui
