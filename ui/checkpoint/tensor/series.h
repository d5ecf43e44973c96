#pragma once

#include "core/service/values.h"

#include <QString>

namespace wscope::ui {

/// Values to show under a name.
struct Series {
    QString name;
    Values values;
};

} // namespace wscope::ui
