#include "ui/checkpoint/checkpoint_page.h"

#include "ui/base/locations.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/checkpoint/document_files.h"
#include "ui/checkpoint/notices.h"
#include "ui/checkpoint/overview/group_view.h"
#include "ui/checkpoint/overview/tensor_table.h"
#include "ui/checkpoint/run_offer.h"
#include "ui/checkpoint/tensor/tensor_view.h"
#include "ui/document/document.h"
#include "ui/export/export_dialog.h"
#include "ui/keys/key_browser.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/view_tabs.h"

#include <QtWidgets>

namespace wscope::ui {

CheckpointPage::CheckpointPage(const SnapshotPtr& opened)
    : m_document(new Document(opened)), m_files(new DocumentFiles(*m_document)), m_browser(new KeyBrowser(*m_document)),
      m_group(new GroupView(*m_document)), m_tensor(new TensorView(*m_document)), m_views(new QStackedWidget)
{
    m_views->addWidget(new QWidget); // until there is a tree
    m_views->addWidget(m_group);
    m_views->addWidget(m_tensor);
    QVBoxLayout* layout = column(this);
    layout->addWidget(new Notices(*m_document));
    layout->addWidget(new RunOffer(*this, m_document->location()));
    layout->addWidget(m_files);
    // A quantized model's tree has a wider column, for the scheme and the bits a weight.
    const bool isQuantized = std::ranges::any_of(m_document->snapshot()->checkpoint->tensors, &Tensor::isEncoded);
    const int treeWidth = isQuantized ? 500 : 450;
    layout->addWidget(splitter(isQuantized ? "quantized" : "checkpoint", Qt::Horizontal, m_browser, m_views,
                               {treeWidth, 1280 - treeWidth}),
                      1);
    m_document->setParent(this); // Last, so that it outlives the views.
    setFocusProxy(m_browser);

    connect(m_browser, &KeyBrowser::scopeChanged, this, &CheckpointPage::showScope);
    connect(m_browser, &KeyBrowser::menuOpening, this, &CheckpointPage::extendMenu);
    connect(m_group, &GroupView::keysPicked, m_browser, &KeyBrowser::selectKeys);
    connect(m_group, &GroupView::findingPicked, this, &CheckpointPage::goTo);
    connect(m_tensor, &TensorView::keyPicked, this, [this](const std::string& key) { m_browser->selectKeys({key}); });
    connect(m_document, &Document::findingsChanged, this, &Page::changed);
    connect(m_document, &Document::scanStateChanged, this, &Page::changed);
}

QString CheckpointPage::title() const
{
    return oneLine(titleOf(location())) + (m_document->isEdited() ? " •" : "");
}

std::string CheckpointPage::location() const
{
    return m_document->location();
}

QString CheckpointPage::status() const
{
    const bool scanned = m_document->scanState() == Document::ScanState::Done;
    return dotted({oneLine(m_document->snapshot()->overview.headline), scanned ? "scanned" : ""});
}

std::vector<std::string> CheckpointPage::command() const
{
    const std::vector<std::string> keys = m_browser->scope().keys();
    const bool overview = keys.empty() && !m_group->table().isVisible();
    std::vector<std::string> words{overview ? "audit" : "stats", location()};
    for (const std::string& key : keys) {
        words.push_back("--keys=" + key);
    }
    return words;
}

bool CheckpointPage::showsEdits() const
{
    return m_document->isEdited();
}

void CheckpointPage::land(const Landing& landing)
{
    if (!landing.key.empty()) {
        m_browser->selectKeys({landing.key});
    }
    m_tensor->tabs().choose(landing.view);
    m_group->tabs().choose(landing.view);
}

void CheckpointPage::focusFilter()
{
    m_browser->focusFilter();
}

void CheckpointPage::reload()
{
    m_files->reload();
}

void CheckpointPage::saveReport()
{
    saveAs(
        this, toQt(titleOf(location())) + "-audit.html", "HTML (*.html)",
        [checkpoint = m_document->snapshot()->checkpoint, findings = m_document->findings(),
         stats = m_document->stats()](const Job& job) { return service::report(*checkpoint, *findings, *stats, job); });
}

bool CheckpointPage::mayClose()
{
    return m_files->mayClose();
}

void CheckpointPage::discard()
{
    m_files->forgetEdits();
}

void CheckpointPage::goTo(const Finding& finding)
{
    const bool hasTensor = !finding.keys.empty() && m_document->snapshot()->index.find(finding.keys.front());
    if (!hasTensor || !finding.peers.empty()) {
        emit findingsWanted();
    }
    emit m_document->findingChosen(finding);
    if (!hasTensor) {
        return;
    }
    m_wanted = finding;
    m_browser->selectKeys({finding.keys.front()});
    showWantedElement();
}

void CheckpointPage::askToExport(bool onlySelection)
{
    auto* dialog = new ExportDialog(*m_document, m_browser->scope().keys(), this);
    if (onlySelection) {
        dialog->chooseSelection();
    }
    dialog->open();
}

void CheckpointPage::saveTable()
{
    const Scope scope = m_browser->scope();
    if (scope.tree) {
        m_group->table().setScope(scope);
        m_group->table().saveAsCsv();
    }
}

void CheckpointPage::reviewChanges()
{
    emit compareRequested({location(), m_document->original(), {}, {}, false, m_document, true}, asSide());
}

Side CheckpointPage::asSide(const std::string& root) const
{
    return {location(), m_document->snapshot()->checkpoint, root, oneLine(root), m_document->isEdited(), m_document};
}

void CheckpointPage::showScope()
{
    const Scope scope = m_browser->scope();
    const QWidget* leaving = scope.tensor() ? static_cast<QWidget*>(m_group) : m_tensor;
    if (leaving->isAncestorOf(window()->focusWidget())) {
        m_browser->setFocus();
    }
    if (const auto tensor = scope.tensor()) {
        m_tensor->setTensor(scope.snapshot, *tensor);
        m_views->setCurrentWidget(m_tensor);
        showWantedElement();
    } else {
        m_group->setScope(scope, m_browser->selectedTotals());
        m_views->setCurrentWidget(m_group);
    }
    emit changed();
}

void CheckpointPage::showWantedElement()
{
    const Scope scope = m_browser->scope();
    const auto tensor = scope.tensor();
    if (m_wanted && tensor && scope.snapshot->keyOf(*tensor) == m_wanted->keys.front()) {
        if (const auto element = std::exchange(m_wanted, std::nullopt)->element) {
            m_tensor->showElement(*element);
        }
    }
}

void CheckpointPage::extendMenu(QMenu& menu)
{
    menu.addAction("Copy wscope Command", this, &Page::copyCommand);
    const Scope scope = m_browser->scope();
    if (scope.nodes.size() == 2 && !scope.isWhole()) {
        const std::string left((*scope.tree)[scope.nodes[0]].key);
        const std::string right((*scope.tree)[scope.nodes[1]].key);
        menu.addAction("Compare These Two", this,
                       [this, left, right] { emit compareRequested(asSide(left), asSide(right)); });
    }
    if (scope.tree) {
        const bool part = !scope.isWhole() || scope.isFiltered();
        menu.addAction(part ? "Export the Selection…" : "Export…", this, [this, part] { askToExport(part); });
    }
    menu.addSeparator();
    emit menuOpening(menu);
}

} // namespace wscope::ui
