#include "ui/export/export_form.h"

#include "core/base/numbers.h"
#include "core/quantization/rounding.h"
#include "ui/base/text.h"
#include "ui/export/export_job.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/form_dialog.h"
#include "ui/widgets/location_box.h"

#include <QButtonGroup>
#include <QToolButton>
#include <QtWidgets>

namespace wscope::ui {
namespace {

int placeOf(Target target)
{
    return static_cast<int>(&infoOf(target) - allTargets().data());
}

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

ExportForm::ExportForm(const Snapshot& snapshot, std::vector<std::string> selected)
    : m_source(snapshot.checkpoint->location), m_selected(std::move(selected)), m_form(new QFormLayout(this)),
      m_purposes(new QButtonGroup(this)), m_norms(new QCheckBox("Keep norms in float&32")), m_more(new QToolButton),
      m_what(comboBox("What", {"Everything", "Model for inference"})),
      m_keys(lineFor("Only", "As the filter, with commas: q_proj, *.bias")),
      m_drop(lineFor("Leave out", "e.g. optimizer, rng")), m_root(lineFor("Root", "A prefix to keep and strip: model")),
      m_layout(comboBox("Layout", {"As stored", "For transformers", "Like another model"})),
      m_like(new LocationBox("Model to follow", LocationBox::Purpose::Read)),
      m_fill(new QCheckBox("Fill in what is missing from that model")),
      m_renames(lineFor("Rename", "e.g. ^h\\.=>layers.")), m_set(lineFor("Set metadata", "Set: note=final")),
      m_unset(lineFor("Unset metadata", "Unset: note")), m_dtype(dtypeBox("Precision", "Keep as stored")),
      m_quantize(comboBox("Quantize", {"No"})),
      m_reference(new LocationBox("Reference checkpoint", LocationBox::Purpose::Read)),
      m_exceptionRows(column(nullptr, {}, 4)),
      m_overflow(comboBox("On overflow", {"Stop with an error", "Clamp to the largest value",
                                          "Keep that tensor's dtype", "Allow it, as PyTorch does"})),
      m_format(comboBox("Format")), m_splitting(comboBox("File size", {"5 GB", "2 GB", "500 MB", filePerTensor})),
      m_sideFiles(new LocationBox("Folder with the config and tokenizer", LocationBox::Purpose::ReadFolder)),
      m_output(new LocationBox("Output", LocationBox::Purpose::Write)),
      m_memory(lineFor("Memory", "For buffers: 128 MiB")), m_verify(new QCheckBox("Read it &back to verify")),
      m_replace(new QCheckBox("Replace what is there")), m_resume(new QCheckBox("Res&ume the interrupted export"))
{
    m_form->setContentsMargins(16, 12, 16, 8);
    m_form->setVerticalSpacing(6);
    addPurposes(snapshot);
    addEssentials();
    addWhat();
    addExceptions();
    addWriting();
    offer(false, false);

    for (const QComboBox* box : {m_what, m_layout, m_dtype, m_quantize, m_overflow, m_format, m_splitting}) {
        connect(box, &QComboBox::currentTextChanged, this, &ExportForm::followChoices);
    }
    for (const QLineEdit* line : std::initializer_list<QLineEdit*>{m_keys, m_drop, m_root, m_renames, m_set, m_unset,
                                                                   m_reference, m_like, m_sideFiles, m_memory}) {
        connect(line, &QLineEdit::textChanged, this, &ExportForm::followChoices);
    }
    for (const QCheckBox* box : {m_norms, m_fill, m_verify, m_replace, m_resume}) {
        connect(box, &QCheckBox::toggled, this, &ExportForm::changed);
    }
    connect(m_format, &QComboBox::currentIndexChanged, this, [this] { m_chosenTarget.reset(); });
    connect(m_output, &QLineEdit::textEdited, this, &ExportForm::followTypedExtension);
    choosePurpose(m_isModel ? Purpose::Transformers : Purpose::Custom);
}

ExportOptions ExportForm::options() const
{
    ExportOptions options{
        .set = wordsIn(m_set),
        .unset = wordsIn(m_unset),
        .selection = {.keys = m_what->currentIndex() == Selected ? m_selected : std::vector<std::string>()},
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

    if (m_dtype->currentData() == LikeReference) {
        options.dtypeLike = locationIn(m_reference);
    }
    if (infoOf(options.target).splits) {
        options.layout = splittingOf(m_splitting->currentText());
        options.sideFilesFrom = m_sideFiles->location();
    }

    return options;
}

ExportPatterns ExportForm::patterns() const
{
    ExportPatterns patterns{.only = m_keys->isEnabled() ? textIn(m_keys) : "",
                            .leftOut = textIn(m_drop),
                            .widensNorms = m_norms->isChecked() && m_norms->isEnabled()};
    for (const auto& [pattern, dtype] : m_exceptions) {
        patterns.exceptions.push_back({textIn(pattern), dtypeIn(dtype)});
    }
    return patterns;
}

void ExportForm::chooseSelection()
{
    choosePurpose(Purpose::Custom);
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
    globs->setText(globs->text().isEmpty() ? toQt(key) : globs->text() + ", " + toQt(key));
}

void ExportForm::offer(bool replacing, bool resuming)
{
    for (const auto& [box, offered] : {std::pair(m_replace, replacing), std::pair(m_resume, resuming)}) {
        m_form->setRowVisible(box, offered);
        box->setChecked(box->isChecked() && offered);
    }
}

void ExportForm::addEssentials()
{
    m_dtype->addItem("As the config says", FromConfig);
    m_dtype->addItem("As in another checkpoint", LikeReference);
    for (const quantization::Rounding& rounding : quantization::allRoundings()) {
        m_quantize->addItem(toQt(rounding.label), toQt(rounding.name));
    }
    m_sideFiles->setPlaceholderText("A model's folder, if the source has no config");
    m_form->addRow("Model", m_like);
    m_form->addRow("", m_fill);
    m_form->addRow("&Quantize", m_quantize);
    m_form->addRow(labelFor(heading("&Precision"), m_dtype), m_dtype);
    m_form->addRow("Reference", m_reference);
    m_form->addRow("", m_norms);
    m_form->addRow("Confi&g from", m_sideFiles);
    m_form->addRow(labelFor(heading("W&here"), m_output), m_output);
    m_form->addRow("", m_replace);
    m_form->addRow("", m_resume);
    m_more->setText("More: keys, renames, exceptions, format");
    m_more->setCheckable(true);
    m_more->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    m_form->addRow(row({m_more, nullptr}, {0, 6, 0, 2}));
    m_firstFoldedRow = m_form->rowCount();
    connect(m_more, &QToolButton::toggled, this, &ExportForm::showRelevantRows);
    for (const QComboBox* box : {m_what, m_layout, m_quantize}) {
        connect(box, &QComboBox::currentIndexChanged, this, [this, box](int choice) {
            if (box == m_what ? choice == Inference : choice > 0) {
                chooseTarget(Target::SafetensorsFolder);
            }
        });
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
    m_layout->setItemData(ForTransformers,
                          "From Megatron's, torchtitan's, OLMo-core's, Meta's or NeuronX's keys and shapes",
                          Qt::ToolTipRole);
    m_renames->setToolTip(plainToolTip("REGEX=>REPLACEMENT, with \\1 for groups. Put spaces between rules."));
    m_set->setToolTip(
        plainToolTip(R"(KEY=VALUE, with spaces between them. Quote a value that has spaces: note="my run".)"));
    m_form->addRow("&What", m_what);
    m_form->addRow("&Only", m_keys);
    m_form->addRow("&Leave out", m_drop);
    m_form->addRow("&Root", m_root);
    m_form->addRow("L&ayout", m_layout);
    m_form->addRow("Re&name", m_renames);
    m_form->addRow(labelFor(plainLabel("&Metadata"), m_set), row({m_set, m_unset}));
}

void ExportForm::addExceptions()
{
    auto* except = plainLabel("E&xcept");
    auto* holder = new QWidget;
    holder->setLayout(m_exceptionRows);
    m_form->addRow(except, holder);
    addException();
    except->setBuddy(m_exceptions.front().glob);
    m_form->addRow("On o&verflow", m_overflow);
}

void ExportForm::addWriting()
{
    for (const TargetInfo& info : allTargets()) {
        m_format->addItem(toQt(info.label));
    }
    m_splitting->setEditable(true);
    m_form->addRow("&Format", m_format);
    m_form->addRow("File &size", m_splitting);
    m_form->addRow("Memor&y", m_memory);
    m_form->addRow("", m_verify);
}

void ExportForm::chooseTarget(Target target)
{
    m_format->setCurrentIndex(placeOf(target));
}

void ExportForm::addException()
{
    const Exception added{lineFor("Except", "e.g. lm_head, embed"), dtypeBox("Dtype of the exception", "keep")};
    auto* line = new QWidget;
    line->setLayout(row({added.glob, added.dtype}));
    m_exceptionRows->addWidget(line);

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
    const bool showsAll = m_more->isChecked();
    const bool isForInference = m_purpose == Purpose::Transformers || m_purpose == Purpose::Serving;
    m_more->setArrowType(showsAll ? Qt::DownArrow : Qt::RightArrow);
    for (int line = m_firstFoldedRow; line < m_form->rowCount(); ++line) {
        m_form->setRowVisible(line, showsAll);
    }
    m_form->setRowVisible(m_quantize, showsAll || m_quantize->currentIndex() > 0 || m_purpose == Purpose::Serving);
    m_norms->setEnabled(m_dtype->currentData() != Keep);
    m_keys->setEnabled(m_what->currentIndex() != Selected);
    m_form->setRowVisible(m_like, m_layout->currentIndex() == LikeModel);
    m_form->setRowVisible(m_fill, m_layout->currentIndex() == LikeModel);
    m_form->setRowVisible(m_reference, m_dtype->currentData() == LikeReference);
    m_form->setRowVisible(m_splitting, showsAll && infoOf(target()).splits);
    const bool needsConfig = (isForInference && m_lacksConfig) || !m_sideFiles->text().isEmpty();
    m_form->setRowVisible(m_sideFiles, infoOf(target()).splits && (showsAll || needsConfig));
}

Target ExportForm::target() const
{
    return allTargets()[std::max(m_format->currentIndex(), 0)].target;
}

} // namespace wscope::ui
