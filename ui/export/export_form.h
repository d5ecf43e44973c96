#pragma once

#include "core/service/exporting.h"
#include "core/service/snapshot.h"

#include <QWidget>

class QButtonGroup;
class QCheckBox;
class QComboBox;
class QFormLayout;
class QLineEdit;
class QToolButton;
class QVBoxLayout;

namespace wscope::ui {

class LocationBox;

/// The choices of an export: its purpose, precision and place, and folded away beneath them, all the rest.
class ExportForm : public QWidget {
    Q_OBJECT

public:
    /// `selected` are the keys that were selected in the tree, if any.
    ExportForm(const Snapshot& snapshot, std::vector<std::string> selected);

    /// Throws ErrorKind::Invalid if a field cannot be read.
    ExportOptions options() const;
    ExportPatterns patterns() const;
    void chooseSelection();
    void keepTensorsAtRisk();
    /// Adds an exception that keeps this tensor as it is.
    void spare(const std::string& key);
    /// Shows the switches that only make sense when something is already at the output.
    void offer(bool replacing, bool resuming);

signals:
    void changed();

private:
    enum class Purpose { Transformers, Serving, Resuming, Like, Custom };
    enum What { Everything, Inference, Selected };
    enum LayoutChoice { AsStored, ForTransformers, LikeModel };

    struct Exception {
        QLineEdit* glob;
        QComboBox* dtype;
    };

    void addPurposes(const Snapshot& snapshot);
    void choosePurpose(Purpose purpose);
    void followPurpose(Purpose purpose);
    void chooseTarget(Target target);
    void addEssentials();
    void addWhat();
    void addExceptions();
    void addWriting();
    void addException();
    void followTypedExtension();
    void followChoices();
    void showRelevantRows();
    Target target() const;

    std::string m_source;
    std::vector<std::string> m_selected;
    Purpose m_purpose = Purpose::Custom;
    Target m_usualTarget;
    Target m_ownTarget;
    bool m_needsConversion = false;
    bool m_isOfTraining = false;
    bool m_isModel = false;
    bool m_lacksConfig = false;
    int m_firstFoldedRow = 0;
    bool m_outputTyped = false;
    std::optional<Target> m_chosenTarget; // while a typed extension overrides it
    QFormLayout* m_form;
    QButtonGroup* m_purposes;
    QCheckBox* m_norms;
    QToolButton* m_more;
    QComboBox* m_what;
    QLineEdit* m_keys;
    QLineEdit* m_drop;
    QLineEdit* m_root;
    QComboBox* m_layout;
    LocationBox* m_like;
    QCheckBox* m_fill;
    QLineEdit* m_renames;
    QLineEdit* m_set;
    QLineEdit* m_unset;
    QComboBox* m_dtype;
    QComboBox* m_quantize;
    LocationBox* m_reference;
    QVBoxLayout* m_exceptionRows;
    std::vector<Exception> m_exceptions;
    QComboBox* m_overflow;
    QComboBox* m_format;
    QComboBox* m_splitting;
    LocationBox* m_sideFiles;
    LocationBox* m_output;
    QLineEdit* m_memory;
    QCheckBox* m_verify;
    QCheckBox* m_replace;
    QCheckBox* m_resume;
};

} // namespace wscope::ui
