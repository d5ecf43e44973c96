#include "core/checkpoint/key.h"

#include <algorithm>

namespace wscope {

std::vector<KeyPart> partsOf(std::string_view key, const Nesting& nesting)
{
    if (nesting.empty()) {
        return {{StepKind::TextKey, key}};
    }
    std::vector<KeyPart> parts;
    for (const KeyStep step : nesting) {
        parts.push_back({step.kind, key.substr(0, step.length)});
        key.remove_prefix(std::min<std::size_t>(key.size(), step.length + 1));
    }
    return parts;
}

void appendStep(std::string& key, Nesting& nesting, StepKind kind, std::string_view text)
{
    key.append(nesting.empty() ? "" : ".").append(text);
    nesting.push_back({kind, static_cast<std::uint32_t>(text.size())});
}

Nesting renamedNesting(std::string_view oldKey, const Nesting& nesting, std::string_view newKey)
{
    if (nesting.empty() || oldKey == newKey) {
        return nesting;
    }
    const std::vector<KeyPart> parts = partsOf(oldKey, nesting);
    std::size_t front = 0;
    std::size_t back = parts.size();
    std::string_view middle = newKey;
    while (front + 1 < back && middle.size() > parts[front].text.size() && middle.starts_with(parts[front].text) &&
           middle[parts[front].text.size()] == '.') {
        middle.remove_prefix(parts[front++].text.size() + 1);
    }
    bool hasMiddle = true;
    while (hasMiddle && back > front && middle.ends_with(parts[back - 1].text)) {
        const std::size_t rest = middle.size() - parts[back - 1].text.size();
        // With no container left to take it, an added prefix joins the old name rather than making a new one.
        if (rest > 0 && (middle[rest - 1] != '.' || back - 1 == front)) {
            break;
        }
        --back;
        hasMiddle = rest > 0;
        middle = middle.substr(0, rest > 0 ? rest - 1 : 0);
    }
    Nesting result(nesting.begin(), nesting.begin() + static_cast<std::ptrdiff_t>(front));
    if (hasMiddle) {
        result.push_back({StepKind::TextKey, static_cast<std::uint32_t>(middle.size())});
    }
    result.insert(result.end(), nesting.begin() + static_cast<std::ptrdiff_t>(back), nesting.end());
    return result;
}

bool isUnder(std::string_view key, std::string_view prefix)
{
    return prefix.empty() || (key.starts_with(prefix) && (key.size() == prefix.size() || key[prefix.size()] == '.'));
}

std::string joinKey(std::string_view front, std::string_view back)
{
    return std::string(front).append(front.empty() || back.empty() ? "" : ".").append(back);
}

std::string_view lastPart(std::string_view key)
{
    return key.substr(key.rfind('.') + 1);
}

bool globSelects(std::string_view glob, std::string_view key)
{
    // Backtracks only to the last star, which keeps the time at worst quadratic.
    std::size_t g = 0;
    std::size_t k = 0;
    std::size_t afterStar = std::string_view::npos;
    std::size_t starTook = 0;
    while (true) {
        if (g == glob.size() && (k == key.size() || key[k] == '.' || glob.ends_with('.'))) {
            return true;
        }
        if (g < glob.size() && glob[g] == '*') {
            afterStar = ++g;
            starTook = k;
        } else if (g < glob.size() && k < key.size() && (glob[g] == key[k] || glob[g] == '?')) {
            ++k;
            while (glob[g] == '?' && k < key.size() && (key[k] & 0xC0) == 0x80) {
                ++k;
            }
            ++g;
        } else if (afterStar != std::string_view::npos && starTook < key.size()) {
            g = afterStar;
            k = ++starTook;
        } else {
            return false;
        }
    }
}

} // namespace wscope
