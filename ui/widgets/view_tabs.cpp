#include "ui/widgets/view_tabs.h"

#include <QRegularExpression>

namespace wscope::ui {
namespace {

/// Keeps only the letters, in lower case and without a plural "s", so that "histogram" finds "Histograms".
QString simplified(const QString& name)
{
    return name.toLower().remove(QRegularExpression("[^a-z]|s$"));
}

} // namespace

ViewTabs::ViewTabs(QWidget* parent) : QTabWidget(parent)
{
    setObjectName("viewTabs");
    connect(this, &QTabWidget::currentChanged, [this](int position) { m_chosen = m_adjusting ? m_chosen : position; });
}

void ViewTabs::setAvailable(QWidget* view, bool available)
{
    m_adjusting = true;
    if (isTabVisible(indexOf(view)) != available) {
        setTabVisible(indexOf(view), available);
    }
    int position = isTabVisible(m_chosen) ? m_chosen : 0;
    while (position + 1 < count() && !isTabVisible(position)) {
        ++position;
    }
    setCurrentIndex(position);
    m_adjusting = false;
}

bool ViewTabs::choose(const QString& name)
{
    for (int position = 0; position < count(); ++position) {
        if (simplified(tabText(position)) == simplified(name)) {
            m_chosen = position;
            setAvailable(widget(position), isTabVisible(position));
            return true;
        }
    }
    return false;
}

void ViewTabs::cycle(int step)
{
    int position = currentIndex();
    do {
        position = (position + step + count()) % count();
    } while (position != currentIndex() && !isTabVisible(position));
    setCurrentIndex(position);
}

} // namespace wscope::ui
