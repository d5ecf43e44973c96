#pragma once

#include <QLineEdit>

namespace wscope::ui {

/// Where the terms of a TensorFilter are typed. Down or Enter moves on to the list that it filters.
class FilterBox : public QLineEdit {
    Q_OBJECT

public:
    explicit FilterBox(QWidget* list);

    /// Takes the focus, such that typing replaces the terms.
    void beginTyping();
    std::string terms() const { return text().trimmed().toStdString(); }
    bool event(QEvent* event) override;

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    QWidget* m_list;
};

} // namespace wscope::ui
