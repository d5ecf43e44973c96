#pragma once

#include "core/base/error.h"
#include "ui/widgets/dialog.h"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QHBoxLayout;
class QLineEdit;

namespace wscope::ui {

class Banner;
class LocationBox;

/// A few labelled fields and one button. What is wrong with the answers is said inside it, and it stays open.
class FormDialog : public Dialog {
    Q_OBJECT

public:
    FormDialog(QWidget* parent, const QString& title, const QString& verb);

    QLineEdit* addText(const QString& label, const QString& text = {}, const QString& example = {});
    QComboBox* addChoice(const QString& label, const QStringList& items);
    QCheckBox* addSwitch(const QString& text);
    LocationBox* addLocation(const QString& label);
    LocationBox* addOutput(const QString& label);
    void addNote(const QString& text);
    /// At the other end of the row of buttons. `clicked` may throw an Error.
    void addButton(const QString& text, std::function<void()> clicked);
    void setRowVisible(QWidget* field, bool visible);
    /// Below the fields, across the whole width.
    void addWide(QWidget* widget, int stretch = 1);

    /// Shows the dialog. `submit` runs when the button is pressed; it may throw an Error, and must see to it that
    /// finish or refuse is called.
    void run(std::function<void()> submit);
    void finish() { QDialog::accept(); }
    void refuse(const Error& error);
    /// In place of finish, for a dialog that shows its result.
    void stayOpen();
    void accept() override;

signals:
    void answersChanged();

private:
    QFormLayout* m_form;
    Banner* m_refusal;
    QPushButton* m_cancelButton;
    QPushButton* m_submitButton;
    QHBoxLayout* m_buttons;
    std::function<void()> m_submit;
};

/// The number in a field. Throws ErrorKind::Invalid, naming the field, if there is none.
double numberIn(const QLineEdit* field);
/// Nothing if the field is empty.
std::optional<double> optionalNumberIn(const QLineEdit* field);
std::uint64_t countIn(const QLineEdit* field);
std::string textIn(const QLineEdit* field);
/// Split at spaces, except between double quotes.
std::vector<std::string> wordsIn(const QLineEdit* field);
std::string locationIn(const LocationBox* field);

} // namespace wscope::ui
