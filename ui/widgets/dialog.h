#pragma once

#include <QDialog>

namespace wscope::ui {

/// A dialog that deletes itself, in which Tab follows the layout from its first field on.
class Dialog : public QDialog {
    Q_OBJECT

public:
    Dialog(QWidget* parent, const QString& title);

    void open() override;

protected:
    bool focusNextPrevChild(bool forward) override;
};

} // namespace wscope::ui
