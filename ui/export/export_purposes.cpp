#include "core/conventions/config_fields.h"
#include "core/layouts/conversion.h"
#include "ui/base/text.h"
#include "ui/export/export_form.h"
#include "ui/widgets/basics.h"

#include <QButtonGroup>
#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QRadioButton>
#include <QToolButton>

// A purpose only sets the form's other controls, so that unfolding them shows all that will be done.
namespace wscope::ui {

void ExportForm::addPurposes(const Snapshot& snapshot)
{
    const Checkpoint& checkpoint = *snapshot.checkpoint;
    const Target plain = checkpoint.files.size() == 1 ? Target::SafetensorsFile : Target::SafetensorsFolder;
    m_usualTarget = checkpoint.abilities.usesGgmlNames ? Target::GgufFile : plain;
    m_ownTarget = saveFormatOf(checkpoint).options.target;
    m_needsConversion = layouts::needsConversion(checkpoint);
    m_isOfTraining = !snapshot.links.parameters.empty() || snapshot.links.unlinkedStates > 0;
    m_isModel =
        (declaresModel(checkpoint) && !checkpoint.abilities.usesGgmlNames) || m_needsConversion || m_isOfTraining;
    m_lacksConfig = !declaresModel(checkpoint);

    constexpr auto purposes = std::to_array<std::pair<const char*, const char*>>({
        {"Loading in &transformers", "The weights alone, with a config, as a folder that from_pretrained loads"},
        {"Serving, quanti&zed", "A compressed-tensors folder, for vLLM and transformers"},
        {"Resuming tra&ining", "Everything, in its own format and dtypes"},
        {"Li&ke another model", "That model's keys, dtypes, config and tokenizer, with this checkpoint's values"},
        {"Custom", "Everything as it is stored, with all the choices in sight"},
    });
    QVBoxLayout* choices = column(nullptr, {0, 3, 0, 6}, 4);
    for (const auto& [text, tip] : purposes) {
        auto* button = new QRadioButton(text);
        button->setToolTip(tip);
        m_purposes->addButton(button, static_cast<int>(m_purposes->buttons().size()));
        choices->addWidget(button);
    }
    m_form->addRow(heading("For"), choices);
    connect(m_purposes, &QButtonGroup::idToggled, this, [this](int id, bool isChosen) {
        if (isChosen) {
            followPurpose(static_cast<Purpose>(id));
        }
    });
}

void ExportForm::choosePurpose(Purpose purpose)
{
    m_purposes->button(static_cast<int>(purpose))->setChecked(true);
}

void ExportForm::followPurpose(Purpose purpose)
{
    m_purpose = purpose;
    const bool isForInference = purpose == Purpose::Transformers || purpose == Purpose::Serving;
    const bool converts = isForInference && m_needsConversion;
    m_what->setCurrentIndex(isForInference && !converts ? Inference : Everything);
    m_layout->setCurrentIndex(converts ? ForTransformers : AsStored);
    m_quantize->setCurrentIndex(purpose == Purpose::Serving ? 1 : 0);
    const bool rounds = isForInference && m_isOfTraining;
    m_dtype->setCurrentIndex(rounds ? m_dtype->findData(static_cast<int>(DType::BFloat16)) : 0);
    switch (purpose) {
    case Purpose::Resuming:
        chooseTarget(m_ownTarget);
        break;
    case Purpose::Custom:
        chooseTarget(m_usualTarget);
        break;
    case Purpose::Like:
        m_layout->setCurrentIndex(LikeModel);
        [[fallthrough]];
    default:
        chooseTarget(Target::SafetensorsFolder);
    }
    m_more->setChecked(purpose == Purpose::Custom);
    followChoices();
}

} // namespace wscope::ui
