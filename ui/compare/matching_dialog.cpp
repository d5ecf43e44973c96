#include "ui/compare/matching_dialog.h"

#include "core/base/numbers.h"
#include "core/edit/recipe.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/compare/comparison_tree_model.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/progress_line.h"
#include "ui/widgets/tables/table_view.h"

#include <QHBoxLayout>
#include <QLineEdit>
#include <QPushButton>

namespace wscope::ui {
namespace {

QString rulesText(const std::vector<RenameRule>& rules)
{
    QStringList texts;
    for (const RenameRule& rule : rules) {
        texts << (toQt(rule.text()).contains(' ') ? '"' + toQt(rule.text()) + '"' : toQt(rule.text()));
    }
    return texts.join(' ');
}

QString toleranceText(double tolerance)
{
    return tolerance > 0 ? toQt(formatExact(tolerance)) : QString();
}

} // namespace

MatchingDialog::MatchingDialog(ComparisonSession& session, QWidget* parent)
    : FormDialog(parent, "Matching and tolerance", "Compare again"), m_left(session.left().checkpoint),
      m_right(session.right().checkpoint),
      m_rules(addText("Rename left keys", rulesText(session.options().renames), R"(^h\.=>layers.   ln_f=>norm)")),
      m_leftRoot(addText("Left root", toQt(session.options().leftRoot), "Compare only what is under this key")),
      m_rightRoot(addText("Right root", toQt(session.options().rightRoot), "Compare only what is under this key")),
      m_count(plainLabel({}, Tone::Muted)), m_progress(new ProgressLine),
      m_pairs(new ListTableModel({{"Left key"}, {"Right key"}}, this))
{
    const QLineEdit* absolute = addText("Absolute tolerance", toleranceText(session.tolerance().absolute), "0");
    const QLineEdit* relative = addText("Relative tolerance", toleranceText(session.tolerance().relative), "0");
    addNote("A tensor is “close” if every value is within absolute + relative × |left|.");
    auto* tools = new QWidget;
    QHBoxLayout* buttons = row({m_count});
    buttons->addStretch();
    buttons->addWidget(m_progress);
    buttons->addWidget(pushButton("Match by values", this, [this] { matchByValues(); }));
    buttons->addWidget(pushButton("Save rules as recipe…", this, [this] { saveRules(); }));
    tools->setLayout(buttons);
    addWide(tools, 0);
    connect(m_progress, &ProgressLine::cancelRequested, this, [this] {
        m_matching = {};
        m_progress->finish();
    });
    addWide(new TableView("Preview", m_pairs, {"model.layers.88.post_attention_layernorm.weight", ""}));
    resize(780, 560);
    connect(this, &FormDialog::answersChanged, this, &MatchingDialog::preview);
    preview();
    run([this, &session, absolute, relative] {
        session.restart(options(), {optionalNumberIn(absolute).value_or(0), optionalNumberIn(relative).value_or(0)});
        finish();
    });
}

AlignOptions MatchingDialog::options() const
{
    AlignOptions options{.leftRoot = textIn(m_leftRoot), .rightRoot = textIn(m_rightRoot)};
    for (std::string& rule : wordsIn(m_rules)) {
        options.renames.emplace_back(std::move(rule));
    }
    return options;
}

void MatchingDialog::matchByValues()
{
    const auto fail = [this](const Error& error) {
        m_progress->finish();
        refuse(error);
    };
    try {
        m_matching = Task(
            Priority::Normal,
            [left = m_left, right = m_right, wanted = options()](const Job& job) {
                return service::matchedByValues(*left, *right, wanted, job);
            },
            [this](const AlignOptions& found) {
                m_progress->finish();
                if (rulesText(found.renames) == m_rules->text()) {
                    m_count->setText("No unmatched tensor has its values on the other side.");
                }
                m_rules->setText(rulesText(found.renames));
            },
            fail);
        m_progress->follow(m_matching.progress(), "Reading");
    } catch (const Error& error) {
        fail(error);
    }
}

void MatchingDialog::saveRules()
{
    try {
        const Recipe recipe = recipeOf(options().renames);
        if (recipe.empty()) {
            throw Error(ErrorKind::Invalid, "", "there are no rename rules", "write some, or match by values");
        }
        saveAs(parentWidget(), "renames.json", "Recipes (*.json)",
               [recipe](const Job&) { return recipeToJson(recipe); });
    } catch (const Error& error) {
        refuse(error);
    }
}

void MatchingDialog::preview()
{
    const auto explain = [this](const Error& error) { m_count->setText(describe(error)); };
    m_aligning = {};
    try {
        m_aligning = Task(
            Priority::Interactive,
            [left = m_left, right = m_right, wanted = options()](const Job&) {
                return shareLarge(align(*left, *right, wanted));
            },
            [this](const std::shared_ptr<const Alignment>& alignment) { showAlignment(alignment); }, explain);
    } catch (const Error& error) {
        explain(error);
    }
}

void MatchingDialog::showAlignment(const std::shared_ptr<const Alignment>& alignment)
{
    const auto matched = static_cast<std::size_t>(
        std::ranges::count_if(alignment->pairs, [](const Pair& pair) { return pair.left && pair.right; }));
    m_count->setText(countText(matched, "pair") + ", and " + countText(alignment->pairs.size() - matched, "key") +
                     " without a match");
    m_pairs->setRows(alignment->pairs.size(), [alignment, left = m_left, right = m_right](std::size_t position) {
        const Pair& pair = alignment->pairs[position];
        return std::vector{matchText(pair.left ? &left->tensors[*pair.left] : nullptr),
                           matchText(pair.right ? &right->tensors[*pair.right] : nullptr)};
    });
}

} // namespace wscope::ui
