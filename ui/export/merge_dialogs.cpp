#include "ui/export/merge_dialogs.h"

#include "core/base/numbers.h"
#include "core/io/location.h"
#include "core/service/editing.h"
#include "ui/base/text.h"
#include "ui/export/export_job.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/form_dialog.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/location_box.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDir>
#include <QPushButton>
#include <QScrollArea>

namespace wscope::ui {
namespace {

/// A location and a weight for each model. There is always one more row to fill in.
class ModelList : public QScrollArea {
public:
    explicit ModelList(const std::vector<std::string>& models)
    {
        auto* page = new QWidget;
        QVBoxLayout* layout = column(page);
        m_lines = column(nullptr, {}, 4);
        layout->addLayout(m_lines);
        layout->addStretch();
        setWidget(page);
        setWidgetResizable(true);
        setFocusPolicy(Qt::NoFocus);
        setMinimumHeight(8 * fontMetrics().height());
        addRow();
        for (const std::string& model : models) {
            m_rows.back().first->setLocation(model);
        }
    }

    void addTo(MergeOptions& options) const
    {
        for (const auto& [location, weight] : m_rows) {
            if (!location->location().empty()) {
                options.models.push_back(location->location());
                options.weights.push_back(numberIn(weight));
            }
        }
    }

private:
    void addRow()
    {
        const QString number = QString::number(m_rows.size() + 1);
        auto* location = new LocationBox("Model " + number, LocationBox::Purpose::Read);
        auto* weight = new QLineEdit("1");
        location->setPlaceholderText("Another model");
        weight->setAccessibleName("Weight " + number);
        weight->setFixedWidth(fontMetrics().averageCharWidth() * 10);
        m_lines->addLayout(row({location, plainLabel("weight", Tone::Muted), weight}));
        m_rows.emplace_back(location, weight);
        connect(location, &QLineEdit::textChanged, this, [this] {
            if (!m_rows.back().first->text().isEmpty()) {
                addRow();
            }
        });
    }

    QVBoxLayout* m_lines;
    std::vector<std::pair<LocationBox*, QLineEdit*>> m_rows;
};

class MergeDialog : public FormDialog {
public:
    MergeDialog(QWidget* parent, const std::vector<std::string>& models)
        : FormDialog(parent, "Merge checkpoints", "Merge"), m_models(new ModelList(models)),
          m_method(addChoice("Method", {"Mean", "Slerp, along the arc between two", "Task vectors, added to a base",
                                        "TIES, trimmed and added to a base"})),
          m_base(addLocation("Base")), m_density(addText("Density", "0.5", "The share of each change to keep")),
          m_dtype(addChoice("Precision", {"As the last model", "bfloat16", "float16", "float32"})),
          m_output(addOutput("To")), m_inference(addSwitch("Only the model's weights, ready for from_pretrained"))
    {
        m_inference->setChecked(!models.empty() && runHolding(models.back()).has_value());
        m_output->setLocation(models.empty() ? QDir::home().filePath("merged").toStdString()
                                             : suggestedOutput(models.back(), "merged", Target::SafetensorsFolder));
        addWide(paragraph("The last model gives the keys, the config, integers and any optimizer state.", Tone::Muted),
                0);
        addWide(m_models);
        addButton("&Copy command",
                  [this] { copyText(wscopeCommand(mergeArguments(merging(), convertArguments({}, exporting())))); });
        connect(this, &FormDialog::answersChanged, this, &MergeDialog::showRelevantRows);
        showRelevantRows();
        resize(760, 440);
        run([this] { queue(); });
    }

private:
    MergeMethod method() const { return static_cast<MergeMethod>(m_method->currentIndex()); }
    bool takesBase() const { return method() == MergeMethod::Task || method() == MergeMethod::Ties; }

    void showRelevantRows()
    {
        setRowVisible(m_base, takesBase());
        setRowVisible(m_density, method() == MergeMethod::Ties);
    }

    MergeOptions merging() const
    {
        MergeOptions options{.method = method(),
                             .base = takesBase() ? locationIn(m_base) : "",
                             .density = method() == MergeMethod::Ties ? numberIn(m_density) : 1};
        m_models->addTo(options);
        checkMergeOptions(options);
        return options;
    }

    ExportOptions exporting() const
    {
        return {.inference = m_inference->isChecked(),
                .dtype = parseDType(m_dtype->currentText().toStdString()),
                .output = locationIn(m_output),
                .target = targetFor(locationIn(m_output))};
    }

    void queue()
    {
        const MergeOptions merge = merging();
        const ExportOptions options = exporting();
        const auto work = [merge, options](const Job& job) {
            return "Wrote " + bytesText(service::writeMerge(merge, options, job).bytes) + ".";
        };
        JobQueue::of(this).add({.title = "Merge into " + oneLine(baseName(options.output)),
                                .work = work,
                                .source = merge.models.back(),
                                .output = options.output});
        finish();
    }

    ModelList* m_models;
    QComboBox* m_method;
    LocationBox* m_base;
    QLineEdit* m_density;
    QComboBox* m_dtype;
    LocationBox* m_output;
    QCheckBox* m_inference;
};

std::vector<ListTableModel::Text> cellsOf(const Extraction::Change& change)
{
    const QStringList ways{"low rank", "whole", "left out"};
    const Tone tone = change.way == Extraction::Way::LeftOut ? Tone::Warning : Tone::Muted;
    return {{oneLine(change.key)},
            {ways[static_cast<int>(change.way)], tone, sentence(change.reason)},
            {numberText(change.size, 3)},
            {toQt(formatShare(change.kept))}};
}

} // namespace

void askToMerge(QWidget* parent, const std::vector<std::string>& models)
{
    new MergeDialog(parent, models);
}

void askToExtractAdapter(QWidget* parent, const CheckpointPtr& base, const CheckpointPtr& tuned)
{
    auto* dialog = new FormDialog(parent, "Extract a LoRA adapter", "Extract");
    dialog->addNote("It brings " + shortLocation(base->location) + " as near to " + shortLocation(tuned->location) +
                    " as its rank allows.");
    const QLineEdit* rank = dialog->addText("Rank", "16");
    LocationBox* output = dialog->addOutput("To");
    const QCheckBox* replace = dialog->addSwitch("Replace what is there");
    output->setLocation(suggestedOutput(tuned->location, "lora", Target::SafetensorsFolder));
    auto* loader = new Loader;
    QLabel* summary = paragraph();
    auto* rows = new ListTableModel({{"Key"}, {"Stored as"}, {"Change (L2)", true}, {"Kept", true}}, dialog);
    summary->setObjectName("outcome");
    dialog->addWide(loader, 0);
    dialog->addWide(summary, 0);
    dialog->addWide(new TableView("Changes", rows, {"", "Stored as  ", "Change (L2)  ", ">99.9%  "}));
    dialog->addButton("&Copy command", [=] {
        copyText(wscopeCommand({"extract-lora", base->location, tuned->location, locationIn(output), "--rank",
                                std::to_string(countIn(rank))}));
    });
    dialog->resize(780, 520);
    QObject::connect(loader, &Loader::failed, dialog, [dialog] { dialog->stayOpen(); });
    dialog->run([=] {
        const ExportOptions options{
            .output = locationIn(output), .target = Target::SafetensorsFolder, .overwrite = replace->isChecked()};
        summary->clear();
        rows->clear();
        loader->load(
            "Extracting",
            [base, tuned, options, wanted = countIn(rank)](const Job& job) {
                return shareLarge(service::writeAdapter(*base, *tuned, wanted, options, job));
            },
            [=](const std::shared_ptr<const Extraction>& made) {
                summary->setText("Wrote " + shortLocation(options.output) + ". " + oneLine(made->summary()));
                rows->setRows(made->changes.size(), [made](std::size_t i) { return cellsOf(made->changes[i]); });
                dialog->stayOpen();
            },
            Priority::Normal);
    });
}

} // namespace wscope::ui
