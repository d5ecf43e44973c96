#pragma once

#include "ui/document/page.h"

class QLabel;

namespace wscope::ui {

class Loader;

/// Stands in while a location is being opened, and stays to show the error if it cannot be.
class OpeningPage : public Page {
    Q_OBJECT

public:
    OpeningPage(std::string location, Landing landing);

    QString title() const override;
    std::string location() const override { return m_location; }
    void land(const Landing& landing) override { m_landing = landing; }

signals:
    /// The receiver takes the page.
    void opened(wscope::ui::Page* page);

private:
    void load();

    std::string m_location;
    Landing m_landing;
    QLabel* m_heading;
    Loader* m_loader;
};

} // namespace wscope::ui
