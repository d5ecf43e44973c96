#pragma once

#include "ui/base/task.h"
#include "ui/widgets/banner.h"

namespace wscope::ui {

class Page;

/// Offers to open a model's folder as a run, if the checkpoints that led to the model lie inside it.
class RunOffer : public Banner {
    Q_OBJECT

public:
    RunOffer(Page& page, const std::string& location);

private:
    Task m_search;
};

} // namespace wscope::ui
