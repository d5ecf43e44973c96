#include "ui/window/remote_dialog.h"

#include "core/io/ssh/config.h"
#include "core/io/ssh/connection.h"
#include "core/service/runs.h"
#include "ui/base/icons.h"
#include "ui/base/recent.h"
#include "ui/base/text.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/question.h"
#include "ui/window/workspace.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

namespace wscope::ui {
namespace {

enum Role { NameRole = Qt::UserRole, IsFolderRole };

QStringList knownHosts()
{
    QStringList hosts;
    for (const std::string& location : recentLocations()) {
        if (ssh::isAddress(location)) {
            hosts << toQt(location).section('/', 2, 2);
        }
    }
    for (const std::string& name : ssh::configuredHosts(normaliseLocation("~/.ssh/config"))) {
        hosts << toQt(name);
    }
    hosts.removeDuplicates();
    return hosts;
}

} // namespace

RemoteDialog::RemoteDialog(Workspace& workspace)
    : FormDialog(&workspace, "Open over SSH", "Open"), m_host(addChoice("Host", knownHosts())),
      m_path(addText("Folder", "~", "/scratch/runs")), m_loader(new Loader), m_entries(new QListWidget)
{
    m_host->setEditable(true);
    m_host->lineEdit()->setPlaceholderText("user@host");
    m_entries->setAccessibleName("Files there");
    m_entries->setUniformItemSizes(true);
    auto* tools = new QWidget;
    tools->setLayout(row({pushButton("Browse", this, [this] { browse(); }),
                          pushButton("Up", this,
                                     [this] {
                                         const QString path = m_path->text();
                                         const bool isAtTop = path == "~" || path.endsWith("..");
                                         m_path->setText(isAtTop ? path + "/.." : toQt(parentOf(path.toStdString())));
                                         browse();
                                     }),
                          nullptr}));
    addWide(tools, 0);
    addWide(m_loader, 0);
    addWide(m_entries);
    addNote(
        "The work runs on the host, and only results come back. Open takes the selected entry, or else the folder.");
    resize(620, 540);
    connect(m_loader, &Loader::failed, this,
            [this](const Error& error) { offerToCopyProgram(*m_loader, error, [this] { browse(); }); });
    connect(m_host, &QComboBox::activated, this, &RemoteDialog::browse);
    connect(m_host, &QComboBox::currentTextChanged, m_entries, &QListWidget::clear);
    connect(m_path, &QLineEdit::textEdited, m_entries, &QListWidget::clear);
    connect(m_entries, &QListWidget::itemDoubleClicked, this, [this](const QListWidgetItem* item) {
        if (item->data(IsFolderRole).toBool()) {
            m_path->setText(toQt(joinLocation(textIn(m_path), item->data(NameRole).toString().toStdString())));
            browse();
        } else {
            accept();
        }
    });
    run([this, &workspace] {
        const QList<QListWidgetItem*> chosen = m_entries->selectedItems();
        workspace.open(
            joinLocation(folder(), chosen.isEmpty() ? "" : chosen.front()->data(NameRole).toString().toStdString()));
        finish();
    });
}

std::string RemoteDialog::folder() const
{
    const std::string path = textIn(m_path);
    const ssh::Host host = ssh::parseAddress("ssh://" + m_host->currentText().trimmed().toStdString()).host;
    return normaliseLocation(host.locationOf(path.starts_with('/') || path.starts_with('~') ? path : "~/" + path));
}

void RemoteDialog::browse()
{
    m_entries->clear();
    try {
        m_loader->load(
            "Connecting", [location = folder()](const Job& job) { return service::entriesOf(location, job); },
            [this](const std::vector<Entry>& entries) { showEntries(entries); });
    } catch (const Error& error) {
        refuse(error);
    }
}

void RemoteDialog::showEntries(const std::vector<Entry>& entries)
{
    for (const bool folders : {true, false}) {
        const QIcon picture = icon(folders ? "folder" : "file");
        for (const Entry& entry : entries) {
            if (entry.isFolder == folders && !entry.name.starts_with('.')) {
                auto* item = new QListWidgetItem(
                    picture, dotted({oneLine(entry.name), folders ? "" : bytesText(entry.size)}), m_entries);
                item->setData(NameRole, toQt(entry.name));
                item->setData(IsFolderRole, folders);
            }
        }
    }
}

void offerToCopyProgram(Loader& loader, const Error& error, const std::function<void()>& done)
{
    if (!ssh::lacksProgram(error) || !ssh::isAddress(error.where()) || ssh::relocatableProgram().empty()) {
        return;
    }
    const ssh::Host host = ssh::parseAddress(error.where()).host;
    loader.banner().addButton("Copy wscope there…", [&loader, host, done] {
        if (confirm(&loader, "Copy wscope to " + toQt(host.name) + "?",
                    "It goes into ~/.local/share/weightscope there, and needs no root.", "&Copy it")) {
            loader.load(
                "Copying wscope",
                [host](const Job& job) {
                    service::copyProgramTo(host, job);
                    return true;
                },
                [done](bool) { done(); });
        }
    });
}

} // namespace wscope::ui
