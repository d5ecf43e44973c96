#include "core/io/remote/store.h"

#include "core/base/text.h"

#include <array>

namespace wscope::remote {

std::vector<std::string> textsBetween(std::string_view document, std::string_view open, std::string_view close)
{
    constexpr auto entities = std::to_array<std::pair<std::string_view, std::string_view>>({{"&quot;", "\""},
                                                                                            {"&#34;", "\""},
                                                                                            {"&apos;", "'"},
                                                                                            {"&#39;", "'"},
                                                                                            {"&lt;", "<"},
                                                                                            {"&gt;", ">"},
                                                                                            {"&amp;", "&"}});
    std::vector<std::string> texts;
    for (std::size_t at = document.find(open); at != std::string_view::npos; at = document.find(open, at)) {
        const std::size_t start = at + open.size();
        at = document.find(close, start);
        std::string text(document.substr(start, at - start));
        // Nested elements are decoded when they are picked out in their turn.
        for (const auto& [entity, character] : std::span(entities).first(contains(text, "<") ? 0 : entities.size())) {
            text = replaceAll(text, entity, character);
        }
        texts.push_back(std::move(text));
    }
    return texts;
}

} // namespace wscope::remote
