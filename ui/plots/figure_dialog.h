#pragma once

#include "ui/plots/figure_widget.h"
#include "ui/widgets/form_dialog.h"

#include <QPointer>

namespace wscope::ui {

/// Asks how a figure is to look on paper, shows it so, and saves it.
class FigureDialog : public FormDialog {
    Q_OBJECT

public:
    explicit FigureDialog(FigureWidget& figure);

private:
    FigureLayout chosenLayout() const;
    void preview();
    void save();

    QPointer<FigureWidget> m_figure;
    QLineEdit* m_title;
    QLineEdit* m_width;
    QLineEdit* m_height;
    QComboBox* m_format;
    QLabel* m_preview;
};

} // namespace wscope::ui
