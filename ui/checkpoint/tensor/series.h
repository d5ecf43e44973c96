#pragma once

#include "core/analysis/statistics/distribution.h"
#include "ui/base/lazy.h"

#include <QString>

namespace wscope::ui {

/// Values to show under a name. Copies share the one pass that measures them.
struct Series {
    Series(QString title, const SourcePtr& source)
        : name(std::move(title)), values(source),
          distribution([source](const Job& job) { return measureDistribution(source, job); })
    {
    }

    QString name;
    SourcePtr values;
    Lazy<DistributionPtr> distribution;
};

} // namespace wscope::ui
