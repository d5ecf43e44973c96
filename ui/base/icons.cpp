#include "ui/base/icons.h"

#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPixmapCache>
#include <QSvgRenderer>

namespace wscope::ui {
namespace {

class TintedIcon final : public QIconEngine {
public:
    TintedIcon(QString name, Tone tone) : m_name(std::move(name)), m_tone(tone) {}

    QIconEngine* clone() const override { return new TintedIcon(m_name, m_tone); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override
    {
        painter->drawPixmap(rect, pixmap(rect.size() * painter->device()->devicePixelRatioF(), mode, state));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State) override
    {
        const QString colour = theme().colour(m_tone).name();
        const QString cacheKey = QString("%1 %2 %3 %4").arg(m_name, colour).arg(size.width()).arg(mode);
        QPixmap drawn;
        if (!QPixmapCache::find(cacheKey, &drawn)) {
            drawn = draw(size, colour, mode == QIcon::Disabled ? 0.35 : 1.0);
            QPixmapCache::insert(cacheKey, drawn);
        }
        return drawn;
    }

private:
    QPixmap draw(const QSize& size, const QString& colour, double opacity) const
    {
        QPixmap drawn(size);
        drawn.fill(Qt::transparent);
        QFile file(":/icons/" + m_name + ".svg");
        if (file.open(QIODevice::ReadOnly)) {
            QPainter painter(&drawn);
            painter.setOpacity(opacity);
            QSvgRenderer(file.readAll().replace("currentColor", colour.toLatin1())).render(&painter);
        }
        return drawn;
    }

    QString m_name;
    Tone m_tone;
};

} // namespace

QIcon icon(const QString& name, Tone tone)
{
    return QIcon(new TintedIcon(name, tone));
}

QIcon iconOf(Tone tone)
{
    switch (tone) {
    case Tone::Error:
        return icon("error", tone);
    case Tone::Warning:
        return icon("warning", tone);
    case Tone::Good:
        return icon("healthy", tone);
    default:
        return icon("note", tone);
    }
}

} // namespace wscope::ui
