#include "ui/plots/figure_dialog.h"

#include "ui/base/saving.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTimer>

namespace wscope::ui {
namespace {

constexpr QSize previewSize(560, 330);
constexpr std::array extensions{"pdf", "svg", "png", "csv"};

int pixelsIn(const QLineEdit* field, const std::string& name)
{
    const double millimetres = numberIn(field);
    if (std::isnan(millimetres) || millimetres < 50 || millimetres > 500) {
        throw Error(ErrorKind::Invalid, "", "the " + name + " is out of range", "give 50 to 500 mm");
    }
    return qRound(millimetres / 25.4 * FigureLayout::pixelsPerInch);
}

} // namespace

FigureDialog::FigureDialog(FigureWidget& figure)
    : FormDialog(figure.window(), "Save Figure", "&Save…"), m_figure(&figure),
      m_title(addText("&Title", figure.figureTitle())), m_width(addText("&Width in mm", "170")),
      m_height(addText("&Height in mm", "110")),
      m_format(addChoice("&Format", {"PDF", "SVG", "PNG", "CSV of the data"})), m_preview(new QLabel)
{
    m_title->setCursorPosition(0);
    m_preview->setMinimumSize(previewSize);
    m_preview->setAlignment(Qt::AlignCenter);
    m_preview->setAccessibleName("Preview");
    addWide(m_preview);
    auto* pause = new QTimer(this);
    pause->setSingleShot(true);
    connect(pause, &QTimer::timeout, this, &FigureDialog::preview);
    connect(this, &FormDialog::answersChanged, pause, [pause] { pause->start(200); });
    preview();
    run([this] { save(); });
}

FigureLayout FigureDialog::chosenLayout() const
{
    return {{pixelsIn(m_width, "width"), pixelsIn(m_height, "height")}, m_title->text()};
}

void FigureDialog::preview()
{
    try {
        const QImage image = m_figure ? m_figure->imageOf(chosenLayout()) : QImage();
        QPixmap shown = QPixmap::fromImage(
            image.scaled(previewSize * devicePixelRatioF(), Qt::KeepAspectRatio, Qt::SmoothTransformation));
        shown.setDevicePixelRatio(devicePixelRatioF());
        m_preview->setPixmap(shown);
    } catch (const Error&) {
        // The size is half typed. Saving says what is wrong with it.
        m_preview->clear();
    }
}

void FigureDialog::save()
{
    const FigureLayout layout = chosenLayout();
    const QString extension = extensions[m_format->currentIndex()];
    finish();
    const QPointer<FigureWidget> figure = m_figure;
    const QString path = figure ? askSavePath(figure, figure->fileStem() + "." + extension,
                                              "PDF, SVG, PNG or CSV (*.pdf *.svg *.png *.csv)")
                                : QString();
    if (figure && !path.isEmpty()) {
        saveTo(figure, path,
               [content = figure->contentFor(path, layout)](const Job&) { return content.toStdString(); });
    }
}

} // namespace wscope::ui
