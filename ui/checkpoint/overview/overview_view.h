#pragma once

#include "ui/keys/scope.h"
#include "ui/widgets/lazy_view.h"

namespace wscope::ui {

class Banner;
class Document;
class FindingsView;
class LayerMapView;
class ShareBar;

/// What a checkpoint or a group is made of, what is wrong with it, and its layer map.
class OverviewView : public LazyView {
    Q_OBJECT

public:
    explicit OverviewView(Document& document);

    void setScope(Scope scope);

signals:
    void keyPicked(const std::string& key);
    void findingPicked(const wscope::Finding& finding);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showVerdict();
    void mapLayers(bool sameSubject);

    Document& m_document;
    Scope m_scope;
    Banner* m_verdict;
    ShareBar* m_byDType;
    ShareBar* m_byPart;
    FindingsView* m_findings;
    LayerMapView* m_layers;
};

} // namespace wscope::ui
