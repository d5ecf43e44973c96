#include "ui/widgets/lazy_view.h"

#include "ui/widgets/basics.h"

namespace wscope::ui {

LazyView::LazyView(QWidget* parent) : QWidget(parent), m_body(column(nullptr)), m_loader(new Loader)
{
    auto* layers = new QGridLayout(this);
    layers->setContentsMargins({});
    layers->addLayout(m_body, 0, 0);
    layers->addWidget(m_loader, 0, 0, Qt::AlignBottom);
    makeSurface(m_loader);
    connect(m_loader, &Loader::waiting, this, &LazyView::dropOldSubject);
    connect(m_loader, &Loader::failed, this, &LazyView::dropOldSubject);
}

void LazyView::invalidate()
{
    m_loader->clear();
    m_showsOldSubject = true;
    if (!isVisible()) {
        clearContent();
    }
    freshen();
}

void LazyView::freshen()
{
    m_stale = !isVisible() || m_loader->isLoading();
    if (!m_stale) {
        refresh();
    }
}

void LazyView::showEvent(QShowEvent*)
{
    if (m_stale) {
        freshen();
    }
}

void LazyView::dropOldSubject()
{
    m_loader->raise();
    if (m_showsOldSubject) {
        clearContent();
    }
}

} // namespace wscope::ui
