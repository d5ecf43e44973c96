#include "ui/checkpoint/editing/surgery_forms.h"

#include "core/edit/surgery/layers.h"
#include "core/edit/surgery/renumbering.h"
#include "core/edit/surgery/sizes.h"
#include "core/service/editing.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/location_box.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <QCheckBox>
#include <QComboBox>
#include <QTimer>
#include <numeric>
#include <set>

namespace wscope::ui {
namespace {

using operations::formatRanges;
using operations::parseRanges;

/// Adds a line that follows the answers. `outcome` may throw an Error, which is then shown instead.
void addOutcome(FormDialog& dialog, const std::function<QString()>& outcome)
{
    QLabel* label = paragraph();
    label->setObjectName("outcome");
    label->setMinimumHeight(2 * label->fontMetrics().lineSpacing());
    label->setAlignment(Qt::AlignTop);
    dialog.addWide(label);
    const auto update = [label, outcome] {
        try {
            label->setText(outcome());
            setTone(label, Tone::Text);
        } catch (const Error& error) {
            label->setText(describe(error));
            setTone(label, Tone::Warning);
        }
    };
    QObject::connect(&dialog, &FormDialog::answersChanged, label, update);
    update();
}

QString changeText(const Shape& present, const Shape& kept, std::string_view noun)
{
    std::set<std::uint64_t> seen;
    std::set<std::uint64_t> repeated;
    for (const std::uint64_t number : kept) {
        (seen.contains(number) ? repeated : seen).insert(number);
    }
    Shape removed;
    std::ranges::set_difference(present, seen, std::back_inserter(removed));
    QString text = countText(present.size(), noun) + " now, and " + integerText(kept.size()) + " afterwards.";
    if (!removed.empty()) {
        text += " Removed: " + toQt(formatRanges(removed)) + ".";
    }
    if (!repeated.empty()) {
        text += " Repeated: " + toQt(formatRanges(Shape(repeated.begin(), repeated.end()))) + ".";
    }
    return text;
}

/// Adds the fields that choose among numbered modules, and returns what reads the ones to keep.
std::function<Shape()> addChooser(FormDialog& dialog, const QString& label, std::string_view noun,
                                  const std::function<Shape()>& present)
{
    const QLineEdit* numbers = dialog.addText(label, toQt(formatRanges(present())), "e.g. 0-13, 16-29");
    const QComboBox* action = dialog.addChoice("Action", {"Keep these, in this order", "Remove these"});
    auto kept = [=] {
        const Shape typed = parseRanges(textIn(numbers));
        Shape rest = present();
        for (const std::uint64_t number : typed) {
            if (!std::ranges::binary_search(rest, number)) {
                throw Error(ErrorKind::Invalid, "", "there is no " + std::string(noun) + " " + std::to_string(number),
                            rest.empty() ? "" : "choose among " + formatRanges(rest));
            }
        }
        std::erase_if(rest, [&](std::uint64_t number) { return std::ranges::count(typed, number) > 0; });
        return action->currentIndex() == 0 ? typed : rest;
    };
    addOutcome(dialog, [=] { return changeText(present(), kept(), noun); });
    return kept;
}

/// The table of what an adapter would change, worked out in the background as the answers change.
class AdapterPreviewView : public QWidget {
public:
    AdapterPreviewView(CheckpointPtr checkpoint, EditDialog::Build build)
        : m_checkpoint(std::move(checkpoint)), m_build(std::move(build)), m_loader(new Loader), m_count(paragraph()),
          m_rows(new ListTableModel({{"Key"}, {"Change"}}, this))
    {
        m_count->setObjectName("outcome");
        QVBoxLayout* layout = column(this, {}, 4);
        layout->addWidget(m_loader);
        layout->addWidget(m_count);
        layout->addWidget(new TableView("Preview", m_rows, {"", "update of rank 888, times 0.888, from layer 88"}), 1);
        m_typingPause.setSingleShot(true);
        m_typingPause.setInterval(150);
        connect(&m_typingPause, &QTimer::timeout, this, &AdapterPreviewView::load);
    }

    void refresh()
    {
        m_loader->clear();
        m_rows->clear();
        m_count->clear();
        m_typingPause.start();
    }

private:
    void load()
    {
        try {
            m_loader->load(
                "Reading the adapter",
                [checkpoint = m_checkpoint, edit = m_build()](const Job& job) {
                    return shareLarge(service::adapterPreview(*checkpoint, edit, job));
                },
                [this](const std::shared_ptr<const AdapterPreview>& preview) { showPreview(preview); });
        } catch (const Error& error) {
            m_count->setText(describe(error));
            setTone(m_count, Tone::Muted);
        }
    }

    void showPreview(const std::shared_ptr<const AdapterPreview>& preview)
    {
        const QString gone = " Not in this checkpoint: " + countText(preview->gone, "more tensor") + ".";
        m_count->setText(countText(preview->rows.size() - preview->gone, "tensor") + " would change." +
                         (preview->gone > 0 ? gone : QString()));
        setTone(m_count, preview->gone > 0 ? Tone::Warning : Tone::Text);
        m_rows->setRows(preview->rows.size(), [preview](std::size_t position) {
            const AdapterPreview::Row& change = preview->rows[position];
            return std::vector<ListTableModel::Text>{
                {oneLine(change.key)}, {oneLine(change.change), change.isGone ? Tone::Warning : Tone::Muted}};
        });
    }

    CheckpointPtr m_checkpoint;
    EditDialog::Build m_build;
    Loader* m_loader;
    QLabel* m_count;
    ListTableModel* m_rows;
    QTimer m_typingPause;
};

} // namespace

void askToKeepLayers(const EditTarget& target)
{
    const std::vector<LayerList> lists = layerListsOf(*target.document.snapshot()->checkpoint);
    auto* dialog = new EditDialog(target.parent, target.document, "Keep layers", "Apply");
    dialog->addNote("The layers that stay are numbered afresh. The config and the optimizer's state follow.");
    QStringList stacks;
    std::ranges::transform(lists, std::back_inserter(stacks),
                           [](const LayerList& list) { return oneLine(list.stack); });
    const QComboBox* stack = lists.size() > 1 ? dialog->addChoice("Of", stacks) : nullptr;
    const auto chosen = [=] {
        return lists.empty() ? LayerList() : lists[stack != nullptr ? stack->currentIndex() : 0];
    };
    const auto kept = addChooser(*dialog, "Layers", "layer", [=] { return chosen().layers; });
    dialog->runEdit([=] { return edits::keepLayers(kept(), stack != nullptr ? chosen().stack : ""); });
}

void askToKeepExperts(const EditTarget& target)
{
    constexpr std::uint64_t mostListed = 100'000;
    Shape experts(std::min(expertCountOf(*target.document.snapshot()->checkpoint), mostListed));
    std::iota(experts.begin(), experts.end(), 0);
    auto* dialog = new EditDialog(target.parent, target.document, "Keep experts", "Apply");
    dialog->addNote("In every layer, the experts that stay are numbered afresh. The router and the config follow.");
    const auto kept = addChooser(*dialog, "Experts", "expert", [experts] { return experts; });
    dialog->runEdit([kept] { return edits::keepExperts(kept()); });
}

void askToResizeVocabulary(const EditTarget& target)
{
    const std::uint64_t rows = vocabularySizeOf(*target.document.snapshot()->checkpoint);
    auto* dialog = new EditDialog(target.parent, target.document, "Resize the vocabulary", "Resize");
    dialog->addNote("The embedding, the head, its bias and the config change. The tokenizer stays as it is.");
    const QLineEdit* field = dialog->addText("Tokens", QString::number(rows), "A size, or +8 for eight more");
    const auto size = [field, rows] { return countIn(field) + (textIn(field).starts_with('+') ? rows : 0); };
    addOutcome(*dialog, [size, rows] {
        const QString now = countText(rows, "token") + " now";
        if (size() == rows) {
            return now + ". Type a size, or +8 for eight more.";
        }
        return now + ", and " + integerText(size()) + " afterwards. " +
               (size() > rows ? "Each new row holds the mean of the old ones." : "The last rows go.");
    });
    dialog->runEdit([size] { return edits::resizeVocabulary(size()); });
}

void askToMergeAdapter(const EditTarget& target)
{
    auto* dialog = new EditDialog(target.parent, target.document, "Merge an adapter", "Merge");
    const LocationBox* location = dialog->addLocation("Adapter");
    const QLineEdit* scale = dialog->addText("Scale", "1");
    const QLineEdit* layers =
        dialog->addText("Its layers", toQt(formatRanges(formerLayersOf(target.document.history()))),
                        "If layers were removed or moved: the adapter's number for each one here");
    const QCheckBox* skip = dialog->addSwitch("Skip the modules that this checkpoint lacks");
    dialog->addNote("A folder that PEFT saved, or a file of kohya's or Diffusers'.");
    const auto build = [=] {
        return edits::mergeLora(locationIn(location), numberIn(scale), skip->isChecked(), parseRanges(textIn(layers)));
    };
    auto* preview = new AdapterPreviewView(target.document.snapshot()->checkpoint, build);
    dialog->addWide(preview);
    dialog->resize(800, 540);
    QObject::connect(dialog, &FormDialog::answersChanged, preview, &AdapterPreviewView::refresh);
    dialog->runEdit(build);
}

} // namespace wscope::ui
