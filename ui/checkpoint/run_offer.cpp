#include "ui/checkpoint/run_offer.h"

#include "core/service/runs.h"
#include "ui/base/text.h"
#include "ui/document/page.h"

namespace wscope::ui {

RunOffer::RunOffer(Page& page, const std::string& location)
{
    const auto offer = [this, &page, location](std::size_t steps) {
        if (steps > 1) {
            say(Tone::Accent, "This folder also holds " + countText(steps, "checkpoint") + " of a run.");
            addButton("Open as a run", [&page, location] { emit page.openRequested(location, {.asRun = true}); });
            addCloseButton();
        }
    };
    // The model is open whether or not the rest of its folder can be listed.
    m_search = Task(
        Priority::Background, [location](const Job& job) { return service::stepsInside(location, job); }, offer,
        [](const Error&) {});
}

} // namespace wscope::ui
