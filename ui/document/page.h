#pragma once

#include "core/base/error.h"
#include "core/checkpoint/checkpoint.h"

#include <QPointer>
#include <QWidget>

namespace wscope::ui {

class Document;

/// Where to start on a page: a key, and the name of a tab. Either may be empty.
struct Landing {
    std::string key;
    QString view;
    bool asRun = false; // for a folder that holds both a model and the checkpoints that led to it
};

/// One side of a comparison.
struct Side {
    std::string location;
    CheckpointPtr checkpoint; // null if it is yet to be opened
    std::string root;         // compare only what is under this key
    QString name;             // empty for one made from the location
    bool edited = false;
    QPointer<QObject> document; // the Document whose changes it follows, if any
    bool followsOriginal = false;
};

/// What one tab of the window holds. The window's menus act on the current page through this.
class Page : public QWidget {
    Q_OBJECT
    /// For the titles of the figures on the page.
    Q_PROPERTY(QString models READ models)

public:
    explicit Page(QWidget* parent = nullptr);

    virtual QString title() const = 0;
    virtual QString models() const { return title(); }
    virtual bool isRun() const { return false; }
    /// Of the one checkpoint or run that it shows; otherwise empty.
    virtual std::string location() const { return {}; }
    virtual QString status() const { return {}; }
    virtual Document* document() const { return nullptr; }
    /// The `wscope` command that gives what is on show, without the program's name. Empty if there is none.
    virtual std::vector<std::string> command() const { return {}; }
    /// Whether what is on show includes unsaved edits, which the command would not see.
    virtual bool showsEdits() const { return false; }

    /// The checkpoints that a merge starts with.
    virtual std::vector<std::string> modelsToMerge() const;
    virtual void land(const Landing& /*landing*/) {}
    virtual void focusFilter() {}
    virtual bool canReload() const { return !location().empty(); }
    virtual void reload() { emit reopenRequested(); }
    virtual bool hasReport() const { return false; }
    virtual void saveReport() {}
    /// May ask the user.
    virtual bool mayClose() { return true; }
    /// The page is being closed, and the user has agreed to lose its edits.
    virtual void discard() {}

    void copyCommand();

signals:
    /// The title, the status, or what the menus can do.
    void changed();
    /// Something was done that leaves no other trace in the window.
    void announced(const QString& news);
    void openRequested(const std::string& location, const wscope::ui::Landing& landing);
    /// To be replaced by whatever is now at its location.
    void reopenRequested();
    void compareRequested(const wscope::ui::Side& left, const wscope::ui::Side& right);
};

} // namespace wscope::ui
