#pragma once

#include "core/base/error.h"
#include "core/checkpoint/checkpoint.h"

#include <QWidget>

class QLabel;

namespace wscope::ui {

class ListTableModel;

/// The files of a checkpoint, and the Python globals that its pickles name.
class FilesView : public QWidget {
    Q_OBJECT

public:
    explicit FilesView(QWidget* parent = nullptr);

    void setCheckpoint(const CheckpointPtr& checkpoint);

private:
    CheckpointPtr m_checkpoint;
    QLabel* m_location;
    ListTableModel* m_files;
    ListTableModel* m_globals;
    QWidget* m_globalsTable;
};

} // namespace wscope::ui
