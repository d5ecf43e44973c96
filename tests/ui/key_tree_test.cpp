#include "core/base/text.h"
#include "tests/ui/suites.h"
#include "ui/keys/key_tree_model.h"
#include "ui/widgets/tables/cell_delegate.h"

#include <QtTest>
#include <set>

namespace wscope::ui::test {
namespace {

KeyTreePtr treeOf(std::vector<std::string> keys, bool fold = false)
{
    std::ranges::sort(keys, naturalLess);
    const auto owner = std::make_shared<const std::vector<std::string>>(std::move(keys));
    std::vector<KeyTree::Section> sections(1);
    for (std::uint32_t item = 0; item < owner->size(); ++item) {
        sections.front().entries.push_back({(*owner)[item], item});
    }
    return std::make_shared<KeyTree>(std::move(sections), owner, fold);
}

/// Such as "a(b c) d".
QString outlineOf(const KeyTree& tree, KeyTree::NodeId parent = KeyTree::root)
{
    QStringList children;
    for (KeyTree::NodeId node = tree[parent].firstChild; children.size() < tree[parent].childCount; ++node) {
        const QString name = QString::fromStdString(std::string(tree[node].name));
        children << (tree[node].childCount > 0 ? name + "(" + outlineOf(tree, node) + ")" : name);
    }
    return children.join(' ');
}

class KeyTreeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sortsNaturallyAndMergesOnlyChildren()
    {
        const KeyTreePtr tree = treeOf({"m.h.10.w", "m.h.2.w", "m.h.2.b", "head.weight"});
        QCOMPARE(outlineOf(*tree), "head.weight m.h(2(b w) 10.w)");
        QCOMPARE((*tree)[tree->find("m").value()].key, "m.h");
        QVERIFY(!tree->find("m.h.1"));
    }

    void foldsRepeatedLayersAndStillFindsEach()
    {
        const KeyTreePtr tree = treeOf({"h.0.b", "h.0.w", "h.1.b", "h.1.w", "norm"}, true);
        QCOMPARE(outlineOf(*tree), "h.*(b(0.b 1.b) w(0.w 1.w)) norm");
        QCOMPARE(tree->itemOf(tree->find("h.1.w").value()), 3U);
    }

    void aLongKeyKeepsItsLayerNumber()
    {
        const QFontMetrics metrics{QFont()};
        const QString key = "model.language_model.layers.17.post_attention_layernorm.weight";
        const int width = metrics.horizontalAdvance(key);
        QCOMPARE(elidedKey(key, metrics, width + 1), key);
        const QString shown = elidedKey(key, metrics, width / 2);
        QVERIFY2(shown.startsWith("model") && shown.contains(".17.") && shown.endsWith("weight"), qPrintable(shown));
        QVERIFY(metrics.horizontalAdvance(shown) <= width / 2 + 1);
    }

    void splitsALongListIntoRuns()
    {
        std::vector<std::string> keys(2500);
        std::ranges::generate(keys, [next = 0]() mutable { return "t" + std::to_string(next++); });
        const KeyTreePtr tree = treeOf(keys);
        QCOMPARE((*tree)[KeyTree::root].childCount, 3U);
        QCOMPARE((*tree)[(*tree)[tree->find("t2499").value()].parent].name, "t2000 … t2499");
        QCOMPARE(tree->rollUp<int>([](std::uint32_t) { return 1; }).front(), 2500);
    }

    void holdsEveryOddKeyAsAValidModel()
    {
        const std::vector<std::string> keys = {"",    ".",   "..",    "a",     "a.",   "a..b", "a.b",
                                               "a-b", "a.*", "a.b.c", "a.0.x", "01.x", "1.y",  std::string(5000, '.')};
        for (const bool fold : {false, true}) {
            const KeyTreePtr tree = treeOf(keys, fold);
            KeyTreeModel model({"Key", "Other"}, "All", nullptr);
            const QAbstractItemModelTester tester(&model);
            model.setTree(tree);
            std::set<std::string> leaves;
            for (std::uint32_t position = 0; position < keys.size(); ++position) {
                leaves.emplace((*tree)[tree->leafAt(position)].key);
            }
            QVERIFY(leaves == std::set(keys.begin(), keys.end()));
        }
    }
};

const Registered<KeyTreeTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "key_tree_test.moc"
