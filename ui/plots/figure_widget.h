#pragma once

#include <QWidget>

class QCPPainter;
class QLabel;
class QMenu;

namespace wscope::ui {

/// How a figure is saved. It always has a white ground, and a line that states its scale.
struct FigureLayout {
    /// Text of the usual size comes out at about 8 points.
    static constexpr int pixelsPerInch = 110;

    QSize size; // of the whole, in pixels
    QString title;
};

/// What every plot and map shares: a read-out under the pointer, and saving as PDF, SVG, PNG and CSV.
class FigureWidget : public QWidget {
    Q_OBJECT

public:
    explicit FigureWidget(QWidget* parent = nullptr);

    /// The stem that is suggested when saving.
    void setFileStem(const QString& stem) { m_stem = stem; }
    const QString& fileStem() const { return m_stem; }
    /// Without one, the name comes from the stem.
    void setFigureName(const QString& name) { m_name = name; }
    /// The name, and the models that the page around it shows.
    QString figureTitle() const;
    /// Such as "The colour scale is logarithmic."
    virtual QString scaleNote() const { return {}; }
    void askToSave();
    /// By the extension: PDF, SVG, CSV, or else PNG.
    QByteArray contentFor(const QString& path, const FigureLayout& layout);
    QByteArray contentFor(const QString& path) { return contentFor(path, {size(), figureTitle()}); }
    QImage imageOf(const FigureLayout& layout);
    virtual std::string csv() const = 0;
    /// What lies at a point of this widget. Empty if nothing does.
    virtual QString readOutAt(const QPoint& point) const = 0;

signals:
    /// Lets the owner add to the context menu.
    void menuOpening(QMenu& menu, const QPoint& point);

protected:
    virtual void paintFigure(QCPPainter& painter);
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
    void paintOnPaper(QPaintDevice& device, const FigureLayout& layout);
    void restyle(const QSize& size);

    QString m_stem = "plot";
    QString m_name;
    QLabel* m_readOut;
    QPoint m_readOutPoint;
    bool m_beingSaved = false;
};

} // namespace wscope::ui
