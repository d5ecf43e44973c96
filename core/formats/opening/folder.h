#pragma once

#include "core/base/error.h"
#include "core/formats/opening/bounded_json.h"
#include "core/io/location.h"

#include <memory>

namespace re2 {
class RE2;
}

namespace wscope {

/// A regular expression for whole file names.
class NamePattern {
public:
    explicit NamePattern(const std::string& expression);

    bool matches(std::string_view name) const { return groups(name).has_value(); }
    std::optional<std::vector<std::string>> groups(std::string_view name) const;

private:
    std::shared_ptr<const re2::RE2> m_expression;
};

/// A place that may hold a checkpoint. It is listed once at most, and only if a reader has to search it.
class Folder {
public:
    explicit Folder(std::string location) : m_location(std::move(location)) {}

    const std::string& location() const { return m_location; }
    std::string path(std::string_view name) const { return joinLocation(m_location, name); }
    Folder child(std::string_view name) const { return Folder(path(name)); }
    Folder parent() const { return Folder(parentOf(m_location)); }
    /// Its own name, even if its location ends in a dot.
    std::string name() const;

    bool hasFile(std::string_view name) const;
    bool hasFolder(std::string_view name) const;
    /// In natural order. Empty if it may not be listed, which need not keep a file in it from opening.
    const std::vector<Entry>& entries() const;
    const std::optional<Error>& listingFailure() const { return m_listingFailure; }
    std::vector<std::string> namesMatching(const NamePattern& pattern) const;

    /// The path of a name that came from the file `source`. Throws if it leads out of the folder.
    std::string pathOfUntrusted(std::string_view name, const std::string& source) const;

private:
    std::string m_location;
    mutable std::optional<std::vector<Entry>> m_entries;
    mutable std::optional<Error> m_listingFailure;
};

/// The number in a group of a NamePattern that took at most nine digits.
int numberIn(const std::string& digits);

} // namespace wscope
