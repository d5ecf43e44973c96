#pragma once

#include "ui/widgets/loader.h"

class QVBoxLayout;

namespace wscope::ui {

/// A view that does its work only while it can be seen. What it showed before stays for a moment, so that quick
/// results do not flicker, and is taken away if the new result is slow or fails.
class LazyView : public QWidget {
    Q_OBJECT

public:
    explicit LazyView(QWidget* parent = nullptr);

protected:
    /// Starts the work, through load.
    virtual void refresh() = 0;
    virtual void clearContent() = 0;

    /// Call this when the view has another subject. It cancels the work for the old one.
    void invalidate();
    /// Call this when more is known about the same subject. Work that is under way finishes first.
    void freshen();

    /// See Loader::load. Without a title, no progress is shown.
    template <typename Work, typename Done>
    void load(const QString& title, Work work, Done done)
    {
        m_loader->load(title, std::move(work), [this, done = std::move(done)](auto&& result) {
            m_showsOldSubject = false;
            done(std::forward<decltype(result)>(result));
            if (m_stale) {
                freshen();
            }
        });
    }

    bool showsOldSubject() const { return m_showsOldSubject; }
    /// The loader floats over this, so that its coming and going moves nothing.
    QVBoxLayout& body() const { return *m_body; }
    void showEvent(QShowEvent* event) override;

private:
    void dropOldSubject();

    QVBoxLayout* m_body;
    Loader* m_loader;
    bool m_stale = false;
    bool m_showsOldSubject = false;
};

} // namespace wscope::ui
