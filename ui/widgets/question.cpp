#include "ui/widgets/question.h"

#include <QtWidgets>

namespace wscope::ui {

std::optional<qsizetype> ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& verbs)
{
    QMessageBox box(QMessageBox::NoIcon, {}, question + "\n\n" + detail, QMessageBox::Cancel, parent);
    box.setTextFormat(Qt::PlainText);
    box.setDefaultButton(QMessageBox::Cancel);
    QList<QAbstractButton*> buttons;
    for (const QString& verb : verbs) {
        buttons << box.addButton(verb, QMessageBox::AcceptRole);
    }
    box.exec();
    const qsizetype pressed = buttons.indexOf(box.clickedButton());
    return pressed < 0 ? std::nullopt : std::optional(pressed);
}

bool confirm(QWidget* parent, const QString& question, const QString& detail, const QString& verb)
{
    return ask(parent, question, detail, {verb}).has_value();
}

} // namespace wscope::ui
