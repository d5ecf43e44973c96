#pragma once

#include "ui/support/theme.h"

#include <QWidget>

namespace wscope::ui {

struct ShownFigure {
    QString label;
    QString value;
    Tone tone = Tone::Text;
    QString toolTip;
};

/// Labelled numbers side by side, which wrap when the room is short. Right-click copies them.
class FigureStrip : public QWidget {
    Q_OBJECT

public:
    explicit FigureStrip(QWidget* parent = nullptr);

    void setFigures(std::vector<ShownFigure> figures);
    /// Empty if there is no such figure.
    QString valueOf(const QString& label) const;

    int heightForWidth(int width) const override;
    QSize sizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    std::vector<QRect> cells(int width) const;
    QString asText() const;

    std::vector<ShownFigure> m_figures;
};

} // namespace wscope::ui
