#pragma once

#include "ui/widgets/view_tabs.h"

#include <functional>
#include <span>
#include <vector>

namespace wscope::ui {

/// A tab's widget, and the way to give it a subject.
template <typename Subject>
struct Tab {
    QWidget* widget;
    /// It is given every subject, also one that the tab does not apply to, so that it lets go of the last one.
    std::function<void(const Subject&)> show;
};

/// A row in a view's table of tabs. `Host` is that view, through whose signals a tab reaches the rest of the window.
template <typename Subject, typename Host>
struct TabKind {
    const char* title;
    Tab<Subject> (*make)(Host&);
    /// Null if the tab applies to every subject.
    bool (*appliesTo)(const Subject&) = nullptr;
};

/// Makes the tabs of a table, and offers those that apply to the subject.
template <typename Subject, typename Host>
class TabTable : public ViewTabs {
public:
    void fill(Host& host, std::span<const TabKind<Subject, Host>> kinds)
    {
        m_kinds = kinds;
        for (const TabKind<Subject, Host>& kind : kinds) {
            addTab(m_tabs.emplace_back(kind.make(host)).widget, kind.title);
        }
    }

    void setSubject(const Subject& subject)
    {
        for (const Tab<Subject>& tab : m_tabs) {
            tab.show(subject);
        }
        for (std::size_t i = 0; i < m_tabs.size(); ++i) {
            setAvailable(m_tabs[i].widget, m_kinds[i].appliesTo == nullptr || m_kinds[i].appliesTo(subject));
        }
    }

private:
    std::span<const TabKind<Subject, Host>> m_kinds;
    std::vector<Tab<Subject>> m_tabs;
};

} // namespace wscope::ui
