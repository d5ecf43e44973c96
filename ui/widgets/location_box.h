#pragma once

#include <QLineEdit>

namespace wscope::ui {

/// A line for a path or URL, with buttons that browse for a file or a folder. One to read from completes to
/// the checkpoints that are open or were lately.
class LocationBox : public QLineEdit {
    Q_OBJECT

public:
    enum class Purpose { Read, ReadFolder, Write };

    LocationBox(const QString& name, Purpose purpose);

    /// Cleaned of what pasting brings along. Empty if nothing is typed.
    std::string location() const;
    void setLocation(const std::string& location);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void take(const QString& path);
};

} // namespace wscope::ui
