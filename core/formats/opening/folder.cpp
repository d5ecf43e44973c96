#include "core/formats/opening/folder.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/input_errors.h"
#include "core/io/listing_memo.h"

#include <algorithm>
#include <filesystem>
#include <fmt/format.h>
#include <re2/re2.h>

namespace wscope {
namespace {

/// Stands in for a listing on a server that gives none.
std::vector<Entry> probeUsualNames(const std::string& folder)
{
    std::vector<Entry> entries;
    for (const char* name : {"adapter_config.json",
                             "added_tokens.json",
                             "bf16_zero_pp_rank_0_mp_rank_00_optim_states.pt",
                             "chat_template.jinja",
                             "config.json",
                             "generation_config.json",
                             "merges.txt",
                             "model.safetensors.index.json",
                             "mp_rank_00_model_states.pt",
                             "mp_rank_01_model_states.pt",
                             "optimizer.pt",
                             "preprocessor_config.json",
                             "pytorch_model.bin.index.json",
                             "scheduler.pt",
                             "special_tokens_map.json",
                             "tokenizer.json",
                             "tokenizer.model",
                             "tokenizer_config.json",
                             "trainer_state.json",
                             "vocab.json",
                             "vocab.txt",
                             "zero_pp_rank_0_mp_rank_00_model_states.pt",
                             "zero_pp_rank_0_mp_rank_00_optim_states.pt"}) {
        if (std::optional<Entry> entry = statLocation(joinLocation(folder, name))) {
            entries.push_back(std::move(*entry));
        }
    }
    return entries;
}

} // namespace

NamePattern::NamePattern(const std::string& expression)
    : m_expression(std::make_shared<const RE2>(expression, RE2::Latin1))
{
}

std::optional<std::vector<std::string>> NamePattern::groups(std::string_view name) const
{
    std::vector<re2::StringPiece> found(m_expression->NumberOfCapturingGroups() + 1);
    if (!m_expression->Match({name.data(), name.size()}, 0, name.size(), RE2::ANCHOR_BOTH, found.data(),
                             static_cast<int>(found.size()))) {
        return std::nullopt;
    }
    std::vector<std::string> texts;
    for (const re2::StringPiece group : std::span(found).subspan(1)) {
        texts.emplace_back(group.begin(), group.end());
    }
    return texts;
}

std::string Folder::name() const
{
    std::string last = baseName(m_location);
    if (isRemote(m_location) || (last != "." && last != "..")) {
        return last;
    }
    return std::filesystem::weakly_canonical(std::filesystem::absolute(m_location)).filename().string();
}

bool Folder::hasFile(std::string_view name) const
{
    const std::optional<Entry> entry = statLocation(path(name));
    return entry && !entry->isFolder;
}

bool Folder::hasFolder(std::string_view name) const
{
    const std::optional<Entry> entry = statLocation(path(name));
    return entry && entry->isFolder;
}

const std::vector<Entry>& Folder::entries() const
{
    if (!m_entries) {
        m_entries.emplace();
        m_listingFailure = failureOf([&] { m_entries = ListingMemo::list(m_location); });
        if (m_listingFailure && isRemote(m_location)) {
            throw Error(*m_listingFailure); // A broken connection must not pass for a folder with less in it.
        }
        if (m_entries->empty() && isRemote(m_location)) {
            m_entries = probeUsualNames(m_location);
        }
        // macOS leaves a "._name" beside each file on other systems' disks.
        std::erase_if(*m_entries, [](const Entry& entry) { return entry.name.starts_with("._"); });
    }
    return *m_entries;
}

std::vector<std::string> Folder::namesMatching(const NamePattern& pattern) const
{
    std::vector<std::string> names;
    for (const Entry& entry : entries()) {
        if (pattern.matches(entry.name)) {
            names.push_back(entry.name);
        }
    }
    return names;
}

std::string Folder::pathOfUntrusted(std::string_view name, const std::string& source) const
{
    const std::vector<std::string_view> parts = split(name, '/');
    if (name.empty() || name.starts_with('/') || contains(name, "://") || name.find('\0') != std::string_view::npos ||
        std::ranges::find(parts, "..") != parts.end()) {
        throw Error(ErrorKind::Malformed, source,
                    fmt::format("it names {}, which is not a file inside its folder", inQuotes(name)),
                    "do not trust this checkpoint unless you know why");
    }
    return path(name);
}

int numberIn(const std::string& digits)
{
    return static_cast<int>(parseInteger(digits).value_or(0));
}

} // namespace wscope
