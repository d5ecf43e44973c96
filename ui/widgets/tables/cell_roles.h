#pragma once

#include "core/analysis/statistics/stats.h"

#include <QVariant>

namespace wscope::ui {

/// Roles that CellDelegate paints.
enum CellRole {
    BarRole = Qt::UserRole, // a share from 0 to 1, drawn under the text
    SketchRole,             // a Sketch, drawn as a small histogram
    ToneRole,               // the Tone of the text, as an int
};

inline QVariant alignmentFor(bool numeric)
{
    return static_cast<int>((numeric ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

} // namespace wscope::ui

Q_DECLARE_METATYPE(wscope::Sketch)
