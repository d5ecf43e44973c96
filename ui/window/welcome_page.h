#pragma once

#include "ui/document/page.h"

class QVBoxLayout;

namespace wscope::ui {

/// What the window shows while nothing is open.
class WelcomePage : public Page {
    Q_OBJECT

public:
    WelcomePage(const QList<QAction*>& openers, QAction* sample);

    QString title() const override { return {}; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    QVBoxLayout* m_recent;
};

} // namespace wscope::ui
