#pragma once

#include <QWidget>

class QLabel;
class QMenu;

namespace wscope::ui {

/// What every plot and map shares: a read-out under the pointer, and saving as PNG, PDF and CSV.
class FigureWidget : public QWidget {
    Q_OBJECT

public:
    explicit FigureWidget(QWidget* parent = nullptr);

    /// The stem that is suggested when saving.
    void setFileStem(const QString& stem) { m_stem = stem; }
    void askToSave();
    /// By the extension: PDF, CSV, or else PNG.
    QByteArray contentFor(const QString& path);

    virtual std::string csv() const = 0;
    /// What lies at a point of this widget. Empty if nothing does.
    virtual QString readOutAt(const QPoint& point) const = 0;

signals:
    /// Lets the owner add to the context menu.
    void menuOpening(QMenu& menu, const QPoint& point);

protected:
    virtual void paintFigure(QPaintDevice& device);
    void showReadOut(const QPoint& point);
    /// For when something else has come to lie under the pointer.
    void refreshReadOut();
    bool isBeingSaved() const { return m_beingSaved; }

    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void save(const QString& extension);

    QString m_stem = "plot";
    QLabel* m_readOut;
    QPoint m_readOutPoint;
    bool m_beingSaved = false;
};

} // namespace wscope::ui
