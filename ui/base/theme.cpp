#include "ui/base/theme.h"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>
#include <QSettings>
#include <QToolTip>
#include <atomic>

namespace wscope::ui {
namespace {

const Theme lightTheme{
    .dark = false,
    .window = 0xf3f4f6,
    .base = 0xffffff,
    .raised = 0xf7f8fa,
    .line = 0xd9dde3,
    .selection = 0xd8e7fd,
    .tones = {0x1c2128, 0x5f6875, 0x1f66d1, 0x1a7f45, 0x9a6200, 0xcf2234},
    .series = {0x2f74d6, 0xe07b00, 0x009e73, 0xc2569b, 0x7a5fd0, 0x77808c},
};

const Theme darkTheme{
    .dark = true,
    .window = 0x22262d,
    .base = 0x181b20,
    .raised = 0x1e2228,
    .line = 0x383e48,
    .selection = 0x23406b,
    .tones = {0xe3e7ed, 0x99a3b1, 0x6aa9ff, 0x56c886, 0xe8b04a, 0xff7a80},
    .series = {0x5c9ff5, 0xf5a13d, 0x35c49a, 0xe085bd, 0xa893f0, 0x99a3b1},
};

std::atomic<const Theme*> currentTheme = &lightTheme; // Jobs read it to colour heat maps.
thread_local int paperThemes = 0;
const QStringList themeNames = {"system", "light", "dark"};

constexpr const char* styleSheet = R"(
QToolBar { border: none; border-bottom: 1px solid $line; padding: 4px 6px; spacing: 2px; }
QToolButton { border: 1px solid transparent; border-radius: 5px; padding: 3px 5px; }
QToolButton:hover { background: $line; }
QToolButton:checked, QToolButton:pressed { background: $selection; }
QToolButton:focus { border-color: $accent; }
QToolButton[chip] { border-color: $line; border-radius: 10px; padding: 1px 5px; }
QToolButton[chip]:checked, QToolButton[chip]:focus { border-color: $accent; }
QPushButton { background: $raised; border: 1px solid $line; border-radius: 5px; padding: 4px 12px; }
QPushButton:hover, QPushButton:focus { border-color: $accent; }
QPushButton:pressed { background: $selection; }
QPushButton[primary]:enabled { background: $accent; border-color: $accent; color: $base; }
QPushButton[primary]:focus { border-color: $text; }
QPushButton[hasMenu] { padding-right: 24px; }
QPushButton::menu-indicator { image: url(:/icons/drop-down.svg); width: 11px; subcontrol-position: right; left: -7px; }
QComboBox { background: $raised; border: 1px solid $line; border-radius: 5px; padding: 3px 2px 3px 8px;
            combobox-popup: 0; }
QComboBox:editable { background: $base; }
QComboBox:hover, QComboBox:focus { border-color: $accent; }
QComboBox::drop-down { border: none; width: 22px; }
QComboBox::down-arrow { image: url(:/icons/drop-down.svg); width: 11px; }
QComboBox QAbstractItemView { border: 1px solid $line; selection-background-color: $selection; }
QComboBox QAbstractItemView::item { padding: 3px 4px; }
QSlider::groove { background: $line; height: 4px; border-radius: 2px; }
QSlider::handle { background: $accent; width: 12px; margin: -4px 0; border-radius: 6px; }
QLineEdit { background: $base; border: 1px solid $line; border-radius: 5px; padding: 3px 4px; }
QLineEdit:focus { border-color: $accent; }
QLineEdit:disabled { background: $window; }
QLineEdit QToolButton { padding: 0; border: none; }
QAbstractSpinBox QLineEdit, QComboBox QLineEdit { border: none; padding: 0; }
QCheckBox::indicator { width: 13px; height: 13px; border: 1px solid $muted; border-radius: 3px; background: $base; }
QCheckBox::indicator:checked { background: #1f66d1; border-color: #1f66d1; image: url(:/icons/tick.svg); }
QCheckBox:focus { color: $accent; }
QCheckBox::indicator:focus { width: 11px; height: 11px; border: 2px solid $accent; }
QCheckBox::indicator:disabled { border-color: $line; }
QTabWidget::pane { border: none; border-top: 1px solid $line; top: -1px; }
QTabWidget#viewTabs::tab-bar { left: 5px; }
QTabBar { qproperty-drawBase: 0; }
QTabBar::tab { color: $muted; border: none; border-bottom: 2px solid transparent; padding: 6px 11px; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QTabBar::tab:selected:focus { background: $selection; }
QTabBar#pageTabs::tab { border: 1px solid transparent; border-radius: 5px; margin: 0 2px; padding: 4px 4px 4px 8px; }
QTabBar#pageTabs::tab:selected { background: $base; border-color: $line; }
QTabBar#pageTabs QToolButton[close] { padding: 0; }
QHeaderView { background: $base; }
QHeaderView::section { background: $base; color: $muted; border: none; border-bottom: 1px solid $line;
                       padding: 4px 6px; }
QHeaderView::section:vertical { border-bottom: none; border-right: 1px solid $line; padding: 0 6px; }
QTableCornerButton::section { background: $base; border: none; }
QTreeView, QTableView, QListView, QScrollArea { border: none; }
QPlainTextEdit, QListView#completions { border: 1px solid $line; }
QSplitter::handle, QFrame#rule { background: $line; }
QAbstractScrollArea::corner { background: $base; border: none; }
QScrollBar { background: $base; border: none; }
QScrollBar:vertical { width: 11px; }
QScrollBar:horizontal { height: 11px; }
QScrollBar::handle { background: $line; border-radius: 3px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 28px; }
QScrollBar::handle:horizontal { min-width: 28px; }
QScrollBar::handle:hover { background: $muted; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QProgressBar { background: $line; border: none; border-radius: 3px; min-height: 6px; max-height: 6px; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }
QStatusBar { border-top: 1px solid $line; }
QStatusBar::item { border: none; }
QPushButton#recent { background: none; border-color: transparent; color: $accent; padding: 3px 5px; }
QPushButton#recent:hover, QPushButton#recent:focus { border-color: $accent; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QToolButton::menu-indicator { image: none; }
QFrame#dropTarget { border: 2px dashed $line; border-radius: 10px; background: $raised; }
QWidget[surface] { background: $base; }
QLabel[tone="1"] { color: $muted; }
QLabel[tone="2"] { color: $accent; }
QLabel[tone="3"] { color: $good; }
QLabel[tone="4"] { color: $warning; }
QLabel[tone="5"] { color: $error; }
QLabel#readOut { background: $window; border: 1px solid $line; border-radius: 4px; padding: 4px 6px; }
)";

QString styleSheetFor(const Theme& colours)
{
    const std::initializer_list<std::pair<const char*, QColor>> names = {
        {"$window", colours.window},
        {"$base", colours.base},
        {"$raised", colours.raised},
        {"$line", colours.line},
        {"$selection", colours.selection},
        {"$text", colours.colour(Tone::Text)},
        {"$muted", colours.colour(Tone::Muted)},
        {"$accent", colours.colour(Tone::Accent)},
        {"$good", colours.colour(Tone::Good)},
        {"$warning", colours.colour(Tone::Warning)},
        {"$error", colours.colour(Tone::Error)},
    };
    QString sheet = styleSheet;
    for (const auto& [name, colour] : names) {
        sheet.replace(name, colour.name());
    }
    return sheet;
}

QPalette paletteFor(const Theme& colours)
{
    QPalette palette(colours.raised, colours.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText,
                            QPalette::ToolTipText}) {
        palette.setColor(role, colours.colour(Tone::Text));
        palette.setColor(QPalette::Disabled, role, translucent(colours.colour(Tone::Muted), 0.6));
    }
    palette.setColor(QPalette::Base, colours.base);
    palette.setColor(QPalette::AlternateBase, colours.raised);
    palette.setColor(QPalette::ToolTipBase, colours.window);
    palette.setColor(QPalette::Highlight, colours.selection);
    palette.setColor(QPalette::Link, colours.colour(Tone::Accent));
    palette.setColor(QPalette::PlaceholderText, colours.colour(Tone::Muted));
    return palette;
}

} // namespace

const Theme& theme()
{
    return paperThemes > 0 ? lightTheme : *currentTheme;
}

PaperTheme::PaperTheme()
{
    ++paperThemes;
}

PaperTheme::~PaperTheme()
{
    --paperThemes;
}

void applyTheme(ThemeChoice choice)
{
    // Qt 6.4 has no colour scheme to ask for, so the palette that the desktop gave us at the start decides.
    static const bool desktopIsDark = [] {
        const bool dark = QApplication::palette().window().color().lightnessF() < 0.5F;
        QApplication::setStyle("Fusion");
        return dark;
    }();
    const bool dark = choice == ThemeChoice::Dark || (choice == ThemeChoice::System && desktopIsDark);
    currentTheme = dark ? &darkTheme : &lightTheme;
    qApp->setStyleSheet({}); // A style sheet holds on to the palette that it found.
    QApplication::setPalette(paletteFor(theme()));
    QToolTip::setPalette(paletteFor(theme()));
    qApp->setStyleSheet(styleSheetFor(theme()));
}

void chooseTheme(ThemeChoice choice)
{
    QSettings().setValue("theme", themeNames[static_cast<int>(choice)]);
    applyTheme(choice);
}

ThemeChoice chosenTheme()
{
    return static_cast<ThemeChoice>(std::max<qsizetype>(0, themeNames.indexOf(QSettings().value("theme").toString())));
}

Tone toneOf(Severity severity)
{
    return severity == Severity::Error ? Tone::Error : severity == Severity::Warning ? Tone::Warning : Tone::Accent;
}

QColor translucent(QColor colour, double opacity)
{
    colour.setAlphaF(static_cast<float>(opacity));
    return colour;
}

QFont scaledFont(QFont font, double factor, QFont::Weight weight)
{
    font.setPointSizeF(font.pointSizeF() * factor);
    font.setWeight(weight);
    return font;
}

QFont fixedFont()
{
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPointSizeF(QApplication::font().pointSizeF());
    return font;
}

} // namespace wscope::ui
