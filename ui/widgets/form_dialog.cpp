#include "ui/widgets/form_dialog.h"

#include "core/base/numbers.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/location_box.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

Error mustBe(const QLineEdit* field, const std::string& what)
{
    return {ErrorKind::Invalid, "", "“" + field->accessibleName().toStdString() + "” must be " + what};
}

} // namespace

FormDialog::FormDialog(QWidget* parent, const QString& title, const QString& verb)
    : Dialog(parent, title), m_form(new QFormLayout), m_refusal(new Banner),
      m_cancelButton(pushButton("Cancel", this, [this] { reject(); })), m_submitButton(new QPushButton(verb)),
      m_buttons(row({nullptr, m_cancelButton, m_submitButton}, {16, 8, 16, 12}))
{

    setMinimumWidth(fontMetrics().averageCharWidth() * 80);

    m_form->setContentsMargins(16, 16, 16, 8);
    m_form->setSpacing(8);
    QVBoxLayout* layout = column(this);
    layout->addLayout(m_form);
    layout->addWidget(m_refusal);
    layout->addLayout(m_buttons);
    makePrimary(m_submitButton);
    connect(m_submitButton, &QPushButton::clicked, this, &FormDialog::accept);
    connect(this, &FormDialog::answersChanged, m_refusal, &QWidget::hide);
}

QLineEdit* FormDialog::addText(const QString& label, const QString& text, const QString& example)
{
    auto* field = new QLineEdit(text);
    field->setAccessibleName(label);
    field->setPlaceholderText(example);
    m_form->addRow(label, field);
    connect(field, &QLineEdit::textChanged, this, &FormDialog::answersChanged);
    return field;
}

QComboBox* FormDialog::addChoice(const QString& label, const QStringList& items)
{
    QComboBox* box = comboBox(label, items);
    m_form->addRow(label, box);
    connect(box, &QComboBox::currentIndexChanged, this, &FormDialog::answersChanged);
    return box;
}

QCheckBox* FormDialog::addSwitch(const QString& text)
{
    auto* box = new QCheckBox(text);
    m_form->addRow("", box);
    connect(box, &QCheckBox::toggled, this, &FormDialog::answersChanged);
    return box;
}

LocationBox* FormDialog::addLocation(const QString& label)
{
    auto* box = new LocationBox(label, LocationBox::Purpose::Read);
    m_form->addRow(label, box);
    connect(box, &QLineEdit::textChanged, this, &FormDialog::answersChanged);
    return box;
}

LocationBox* FormDialog::addOutput(const QString& label)
{
    auto* box = new LocationBox("Output", LocationBox::Purpose::Write);
    m_form->addRow(label, box);
    connect(box, &QLineEdit::textChanged, this, &FormDialog::answersChanged);
    return box;
}

void FormDialog::addButton(const QString& text, std::function<void()> clicked)
{
    m_buttons->insertWidget(0, pushButton(text, this, [this, act = std::move(clicked)] {
                                try {
                                    act();
                                } catch (const Error& error) {
                                    m_refusal->sayError(error);
                                }
                            }));
}

void FormDialog::setRowVisible(QWidget* field, bool visible)
{
    m_form->setRowVisible(field, visible);
}

void FormDialog::stayOpen()
{
    m_submitButton->setEnabled(true);
    m_cancelButton->setText("Close");
}

void FormDialog::addNote(const QString& text)
{
    m_form->addRow(paragraph(text, Tone::Muted));
}

void FormDialog::addWide(QWidget* widget, int stretch)
{
    auto* holder = new QWidget;
    column(holder, {16, 0, 16, 8})->addWidget(widget);
    auto* all = static_cast<QVBoxLayout*>(layout());
    all->insertWidget(all->indexOf(m_refusal), holder, stretch);
}

void FormDialog::run(std::function<void()> submit)
{
    m_submit = std::move(submit);

    open();
}

void FormDialog::refuse(const Error& error)
{
    m_refusal->sayError(error);
    m_submitButton->setEnabled(true);
    QTimer::singleShot(0, this, [this] { resize(width(), std::max(height(), heightForWidth(width()))); });
}

void FormDialog::accept()
{
    m_submitButton->setEnabled(false);
    m_cancelButton->setText("Cancel");
    try {
        m_submit();
    } catch (const Error& error) {
        refuse(error);
    }
}

double numberIn(const QLineEdit* field)
{
    const auto number = parseNumber(textIn(field));
    if (!number) {
        throw mustBe(field, "a number, such as 0.5 or 1e-3");
    }
    return *number;
}

std::optional<double> optionalNumberIn(const QLineEdit* field)
{
    return textIn(field).empty() ? std::nullopt : std::optional(numberIn(field));
}

std::uint64_t countIn(const QLineEdit* field)
{
    const auto number = parseInteger(textIn(field));
    if (number.value_or(-1) < 0) {
        throw mustBe(field, "a whole number, 0 or more");
    }
    return static_cast<std::uint64_t>(*number);
}

std::vector<std::string> wordsIn(const QLineEdit* field)
{
    std::vector<std::string> words;
    for (const QString& word : QProcess::splitCommand(field->text())) {
        words.push_back(word.toStdString());
    }
    return words;
}

std::string locationIn(const LocationBox* field)
{
    if (field->location().empty()) {
        throw mustBe(field, "a path or a URL");
    }
    return field->location();
}

std::string textIn(const QLineEdit* field)
{
    return field->text().trimmed().toStdString();
}

} // namespace wscope::ui
