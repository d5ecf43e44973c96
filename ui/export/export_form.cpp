#include "ui/export/export_form.h"

#include "core/base/numbers.h"
#include "core/quantization/rounding.h"
#include "ui/base/text.h"
#include "ui/export/export_job.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/form_dialog.h"
#include "ui/widgets/location_box.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

int placeOf(Target target)
{
    return static_cast<int>(&infoOf(target) - allTargets().data());
}

enum LayoutChoice { AsStored, ForTransformers, LikeModel };
enum What { Everything, Inference, Selected };
enum DTypeChoice { Keep = -1, FromConfig = -2, LikeReference = -3 }; // beside the values of DType
constexpr const char* filePerTensor = "One file per tensor";

QLineEdit* lineFor(const QString& name, const QString& example)
{
    auto* line = new QLineEdit;
    line->setAccessibleName(name);
    line->setPlaceholderText(example);
    return line;
}

QComboBox* dtypeBox(const QString& name, const QString& keep)
{
    QComboBox* box = comboBox(name);
    box->addItem(keep, Keep);
    for (const DType dtype :
         {DType::BFloat16, DType::Float16, DType::Float32, DType::Float64, DType::Float8E4M3, DType::Float8E5M2}) {
        box->addItem(toQt(nameOf(dtype)), static_cast<int>(dtype));
    }
    return box;
}

std::optional<DType> dtypeIn(const QComboBox* box)
{
    const int choice = box->currentData().toInt();
    return choice < 0 ? std::nullopt : std::optional(static_cast<DType>(choice));
}

std::uint64_t sizeIn(const QString& text)
{
    const auto size = parseSize(text.toStdString());
    if (size.value_or(0) == 0) {
        throw Error(ErrorKind::Invalid, "", "'" + text.toStdString() + "' is not a size",
                    "write one such as 5 GB or 500 MiB");
    }
    return *size;
}

LayoutOptions splittingOf(const QString& text)
{
    return text == filePerTensor ? LayoutOptions{.filePerTensor = true} : LayoutOptions{.maxShardBytes = sizeIn(text)};
}

/// Makes the label's mnemonic move the focus to the field.
QLabel* labelFor(QLabel* label, QWidget* field)
{
    label->setBuddy(field);
    return label;
}

} // namespace

ExportForm::ExportForm(const Checkpoint& checkpoint, std::vector<std::string> selected)
    : m_source(checkpoint.location), m_selected(std::move(selected)), m_form(new QFormLayout(this)),
      m_what(comboBox("What", {"Everything", "Model for inference"})), m_keys(lineFor("Only", "e.g. model.*  *.bias")),
      m_drop(lineFor("Leave out", "e.g. optimizer  *.exp_avg")),
      m_root(lineFor("Root", "A prefix to keep and strip: model")),
      m_layout(comboBox("Layout", {"As stored", "For transformers", "Like another model"})),
      m_like(new LocationBox("Model to follow", LocationBox::Purpose::Read)),
      m_fill(new QCheckBox("Fill in what is missing from that model")),
      m_renames(lineFor("Rename", "e.g. ^h\\.=>layers.")), m_set(lineFor("Set metadata", "Set: note=final")),
      m_unset(lineFor("Unset metadata", "Unset: note")), m_dtype(dtypeBox("Dtype", "Keep as stored")),
      m_quantize(comboBox("Quantize", {"No"})),
      m_reference(new LocationBox("Reference checkpoint", LocationBox::Purpose::Read)),
      m_exceptionRows(column(nullptr, {}, 4)),
      m_overflow(comboBox("On overflow", {"Stop with an error", "Clamp to the largest value",
                                          "Keep that tensor's dtype", "Allow it, as PyTorch does"})),
      m_format(comboBox("Format")), m_splitting(comboBox("File size", {"5 GB", "2 GB", "500 MB", filePerTensor})),
      m_sideFiles(new LocationBox("Folder with the config and tokenizer", LocationBox::Purpose::ReadFolder)),
      m_output(new LocationBox("Output", LocationBox::Purpose::Write)),
      m_memory(lineFor("Memory", "For buffers: 128 MiB")), m_verify(new QCheckBox("Read it &back to verify")),
      m_replace(new QCheckBox("Re&place what is there")), m_resume(new QCheckBox("Res&ume the interrupted export"))
{
    m_form->setContentsMargins(16, 12, 16, 8);
    m_form->setVerticalSpacing(6);
    addWhat();
    addDType();
    addWhere();
    const bool isFile = checkpoint.files.size() == 1;
    const Target plain = isFile ? Target::SafetensorsFile : Target::SafetensorsFolder;
    const Target usual = checkpoint.abilities.usesGgmlNames ? Target::GgufFile : plain;
    m_format->setCurrentIndex(placeOf(usual));
    offer(false, false);
    followChoices();

    for (const QComboBox* box : {m_what, m_layout, m_dtype, m_quantize, m_overflow, m_format, m_splitting}) {
        connect(box, &QComboBox::currentTextChanged, this, &ExportForm::followChoices);
    }
    for (const QLineEdit* line : std::initializer_list<QLineEdit*>{m_keys, m_drop, m_root, m_renames, m_set, m_unset,
                                                                   m_reference, m_like, m_sideFiles, m_memory}) {
        connect(line, &QLineEdit::textChanged, this, &ExportForm::followChoices);
    }
    for (const QCheckBox* box : {m_fill, m_verify, m_replace, m_resume}) {
        connect(box, &QCheckBox::toggled, this, &ExportForm::changed);
    }
    connect(m_format, &QComboBox::currentIndexChanged, this, [this] { m_chosenTarget.reset(); });
    connect(m_output, &QLineEdit::textEdited, this, &ExportForm::followTypedExtension);
}

ExportOptions ExportForm::options() const
{
    ExportOptions options{
        .set = wordsIn(m_set),
        .unset = wordsIn(m_unset),
        .selection = {m_what->currentIndex() == Selected ? m_selected : wordsIn(m_keys), wordsIn(m_drop)},
        .inference = m_what->currentIndex() == Inference,
        .root = m_root->text().trimmed().toStdString(),
        .transformersLayout = m_layout->currentIndex() == ForTransformers,
        .like = m_layout->currentIndex() == LikeModel ? locationIn(m_like) : std::string(),
        .fillMissing = m_layout->currentIndex() == LikeModel && m_fill->isChecked(),
        .renames = wordsIn(m_renames),
        .dtype = dtypeIn(m_dtype),
        .dtypeFromConfig = m_dtype->currentData() == FromConfig,
        .onOverflow = static_cast<OverflowPolicy>(m_overflow->currentIndex()),
        .quantize = m_quantize->currentData().toString().toStdString(),
        .output = locationIn(m_output),
        .target = target(),
        .overwrite = m_replace->isChecked(),
        .verify = m_verify->isChecked(),
        .resume = m_resume->isChecked(),
        .memoryBytes = m_memory->text().trimmed().isEmpty() ? 0 : sizeIn(m_memory->text())};
    for (const auto& [glob, dtype] : m_exceptions) {
        for (const std::string& word : wordsIn(glob)) {
            options.casts.push_back({word, dtypeIn(dtype)});
        }
    }
    if (m_dtype->currentData() == LikeReference) {
        options.dtypeLike = locationIn(m_reference);
    }
    if (infoOf(options.target).splits) {
        options.layout = splittingOf(m_splitting->currentText());
        options.sideFilesFrom = m_sideFiles->location();
    }

    return options;
}

void ExportForm::chooseSelection()
{
    m_what->setCurrentIndex(m_selected.empty() ? Everything : Selected);
}

void ExportForm::keepTensorsAtRisk()
{
    m_overflow->setCurrentIndex(static_cast<int>(OverflowPolicy::KeepDType));
}

void ExportForm::spare(const std::string& key)
{
    const auto keeps = [](const Exception& exception) { return !dtypeIn(exception.dtype); };
    if (std::ranges::none_of(m_exceptions, keeps)) {
        addException();
    }
    QLineEdit* globs = std::ranges::find_if(m_exceptions, keeps)->glob;
    const QString word = toQt(key).replace('"', R"(""")");
    globs->setText((globs->text() + " " + (word.contains(' ') ? '"' + word + '"' : word)).trimmed());
}

void ExportForm::offer(bool replacing, bool resuming)
{
    for (const auto& [box, offered] : {std::pair(m_replace, replacing), std::pair(m_resume, resuming)}) {
        m_form->setRowVisible(box, offered);
        box->setChecked(box->isChecked() && offered);
    }
}

void ExportForm::addWhat()
{
    if (!m_selected.empty()) {
        m_what->addItem(m_selected.size() > 1
                            ? "The " + countText(m_selected.size(), "selected key")
                            : fontMetrics().elidedText("Only " + oneLine(m_selected.front()), Qt::ElideMiddle, 240));
    }
    m_what->setItemData(Inference,
                        "The weights alone, without wrapper prefixes, as a folder that from_pretrained loads",
                        Qt::ToolTipRole);
    m_renames->setToolTip(plainToolTip("REGEX=>REPLACEMENT, with \\1 for groups. Put spaces between rules."));
    m_form->addRow(labelFor(heading("&What"), m_what), m_what);
    m_layout->setItemData(ForTransformers,
                          "From Megatron's, torchtitan's, OLMo-core's, Meta's or NeuronX's keys and shapes",
                          Qt::ToolTipRole);
    m_layout->setItemData(LikeModel, "Its keys, dtypes, config and tokenizer, with this checkpoint's values",
                          Qt::ToolTipRole);
    m_form->addRow("L&ayout", m_layout);
    m_form->addRow("Model", m_like);
    m_form->addRow("", m_fill);
    connect(m_layout, &QComboBox::currentIndexChanged, this, [this](int layout) {
        if (layout != AsStored) {
            m_format->setCurrentIndex(placeOf(Target::SafetensorsFolder));
        }
    });
    m_form->addRow("&Only", m_keys);
    m_form->addRow("&Leave out", m_drop);
    m_form->addRow("&Root", m_root);
    m_form->addRow("Re&name", m_renames);
    m_set->setToolTip(
        plainToolTip(R"(KEY=VALUE, with spaces between them. Quote a value that has spaces: note="my run".)"));
    m_form->addRow(labelFor(plainLabel("&Metadata"), m_set), row({m_set, m_unset}));
    m_form->addItem(new QSpacerItem(0, 8));
    connect(m_what, &QComboBox::currentIndexChanged, this, [this](int what) {
        if (what == Inference) {
            m_format->setCurrentIndex(placeOf(Target::SafetensorsFolder));
        }
    });
}

void ExportForm::addDType()
{
    m_dtype->addItem("As the config says", FromConfig);
    m_dtype->addItem("As in another checkpoint", LikeReference);
    m_form->addRow(labelFor(heading("&Dtype"), m_dtype), m_dtype);
    m_form->addRow("Reference", m_reference);
    for (const quantization::Rounding& rounding : quantization::allRoundings()) {
        m_quantize->addItem(toQt(rounding.label), toQt(rounding.name));
    }
    m_form->addRow("&Quantize", m_quantize);
    connect(m_quantize, &QComboBox::currentIndexChanged, this, [this](int choice) {
        if (choice > 0) {
            m_format->setCurrentIndex(placeOf(Target::SafetensorsFolder));
        }
    });
    auto* except = plainLabel("E&xcept");
    m_form->addRow(except, m_exceptionRows);
    addException();
    except->setBuddy(m_exceptions.front().glob);
    m_form->addRow("On o&verflow", m_overflow);
    m_form->addItem(new QSpacerItem(0, 8));
}

void ExportForm::addWhere()
{
    for (const TargetInfo& info : allTargets()) {
        m_format->addItem(toQt(info.label));
    }
    m_splitting->setEditable(true);
    m_sideFiles->setPlaceholderText("A folder, if the source has none");
    m_form->addRow(labelFor(heading("&Format"), m_format), m_format);
    m_form->addRow("File &size", m_splitting);
    m_form->addRow("Confi&g from", m_sideFiles);
    m_form->addItem(new QSpacerItem(0, 8));
    m_form->addRow(labelFor(heading("W&here"), m_output), m_output);
    m_form->addRow("Memor&y", m_memory);
    for (QCheckBox* box : {m_replace, m_resume, m_verify}) {
        m_form->addRow("", box);
    }
}

void ExportForm::addException()
{
    const Exception added{lineFor("Except", "e.g. *norm*"), dtypeBox("Dtype of the exception", "keep")};
    m_exceptionRows->addLayout(row({added.glob, added.dtype}));

    m_exceptions.push_back(added);
    connect(added.dtype, &QComboBox::currentIndexChanged, this, &ExportForm::changed);
    connect(added.glob, &QLineEdit::textChanged, this, [this] {
        if (!m_exceptions.back().glob->text().isEmpty()) {
            addException();
        }
        emit changed();
    });
}

void ExportForm::followTypedExtension()
{
    m_outputTyped = true;
    const Target implied = targetFor(m_output->location());
    // A name such as "run.ptq" passes through ".pt" as it is typed.
    const Target chosen = m_chosenTarget.value_or(target());
    m_chosenTarget = infoOf(implied).isFolder() ? std::nullopt : std::optional(chosen);
    const QSignalBlocker keepWhatIsTyped(m_format);
    m_format->setCurrentIndex(placeOf(m_chosenTarget ? implied : chosen));
    showRelevantRows();
    emit changed();
}

void ExportForm::followChoices()
{
    const std::optional<DType> dtype = dtypeIn(m_dtype);
    if (!m_outputTyped) {
        const std::string scheme = m_quantize->currentData().toString().toStdString();
        const std::string_view precision = dtype ? infoOf(*dtype).shortName : "export";
        m_output->setLocation(suggestedOutput(m_source, scheme.empty() ? precision : scheme, target()));
    } else if (const Target implied = targetFor(m_output->location()); implied != target()) {
        const bool named = !infoOf(implied).isFolder();
        const QString stem = named ? m_output->text().section('.', 0, -2) : m_output->text();
        m_output->setText(stem + toQt(infoOf(target()).extension));
    }
    showRelevantRows();
    emit changed();
}

void ExportForm::showRelevantRows()
{
    m_keys->setEnabled(m_what->currentIndex() != Selected);
    m_form->setRowVisible(m_like, m_layout->currentIndex() == LikeModel);
    m_form->setRowVisible(m_fill, m_layout->currentIndex() == LikeModel);
    m_form->setRowVisible(m_reference, m_dtype->currentData() == LikeReference);
    m_form->setRowVisible(m_splitting, infoOf(target()).splits);
    m_form->setRowVisible(m_sideFiles, infoOf(target()).splits);
}

Target ExportForm::target() const
{
    return allTargets()[std::max(m_format->currentIndex(), 0)].target;
}

} // namespace wscope::ui
