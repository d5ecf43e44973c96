#pragma once

#include "app/cli/terminal.h"
#include "core/analysis/statistics/stats.h"
#include "core/checkpoint/checkpoint.h"
#include "core/kernels/difference.h"

namespace wscope::cli {

/// Prints one JSON object a field or an item at a time, as half a million rows are too many to build first.
class JsonOutput {
public:
    explicit JsonOutput(Terminal& terminal) : m_terminal(terminal) {}

    void field(std::string_view name, const Value& value);
    /// Starts a list, which ends at the next field or list, or at finish().
    void beginList(std::string_view name) { begin(name, '[', ']'); }
    void beginObject(std::string_view name) { begin(name, '{', '}'); }
    void item(const Value& value);
    /// For an item that is already JSON.
    void rawItem(std::string_view json);
    void member(std::string_view name, const Value& value);
    void finish();

private:
    void begin(std::string_view name, char opener, char closer);
    void nextField(std::string_view name);
    void nextItem();

    Terminal& m_terminal;
    std::string m_pending = "{";
    char m_closer = 0;
    bool m_hasFields = false;
    bool m_hasItems = false;
};

template <typename Range>
Value listValue(const Range& items)
{
    return Value::list(Value::Items(std::begin(items), std::end(items)));
}

template <typename T>
Value valueOrNone(const std::optional<T>& item)
{
    return item ? Value(*item) : Value();
}

/// These add their fields to a row; without figures, each is null.
void addStatsFields(Value::Fields& row, const Stats* stats);
void addDifferenceFields(Value::Fields& row, const Difference* difference);
Value findingValue(const Finding& finding);

} // namespace wscope::cli
