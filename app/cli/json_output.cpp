#include "app/cli/json_output.h"

#include "core/base/json.h"

namespace wscope::cli {

void JsonOutput::nextField(std::string_view name)
{
    if (m_closer != 0) {
        m_pending.append(m_hasItems ? "\n " : "").push_back(std::exchange(m_closer, 0));
    }
    m_pending += std::exchange(m_hasFields, true) ? ",\n " : "";
    appendJsonText(m_pending, name);
    m_pending += ": ";
}

void JsonOutput::nextItem()
{
    constexpr std::size_t enoughToPrint = 1 << 18;
    if (m_pending.size() > enoughToPrint) {
        m_terminal.print(m_pending);
        m_pending.clear();
    }
    m_pending += std::exchange(m_hasItems, true) ? ",\n  " : "\n  ";
}

void JsonOutput::field(std::string_view name, const Value& value)
{
    nextField(name);
    appendJson(m_pending, value);
}

void JsonOutput::begin(std::string_view name, char opener, char closer)
{
    nextField(name);
    m_pending += opener;
    m_closer = closer;
    m_hasItems = false;
}

void JsonOutput::item(const Value& value)
{
    nextItem();
    appendJson(m_pending, value);
}

void JsonOutput::rawItem(std::string_view json)
{
    nextItem();
    m_pending += json;
}

void JsonOutput::member(std::string_view name, const Value& value)
{
    nextItem();
    appendJsonText(m_pending, name);
    m_pending += ": ";
    appendJson(m_pending, value);
}

void JsonOutput::finish()
{
    if (m_closer != 0) {
        m_pending.append(m_hasItems ? "\n " : "").push_back(m_closer);
    }
    m_terminal.print(m_pending + "}\n");
}

void addStatsFields(Value::Fields& row, const Stats* stats)
{
    for (const auto& [name, count] :
         {std::pair("count", &Stats::count), {"nan", &Stats::nan}, {"inf", &Stats::inf}, {"zero", &Stats::zero}}) {
        row.emplace_back(name, stats != nullptr ? Value(stats->*count) : Value());
    }
    for (const auto& [name, figure] : {std::pair("min", &Stats::min),
                                       {"max", &Stats::max},
                                       {"mean", &Stats::mean},
                                       {"std", &Stats::std},
                                       {"l2", &Stats::l2}}) {
        row.emplace_back(name, stats != nullptr ? Value(stats->*figure) : Value());
    }
}

void addDifferenceFields(Value::Fields& row, const Difference* difference)
{
    const bool known = difference != nullptr;
    row.emplace_back("changed", known ? Value(difference->changed) : Value());
    row.emplace_back("max_abs", known ? Value(difference->maxAbs()) : Value());
    row.emplace_back("rel_l2", known ? Value(difference->relativeL2()) : Value());
    row.emplace_back("cosine", known ? Value(difference->cosine()) : Value());
}

Value findingValue(const Finding& finding)
{
    return Value::dict({{"check", finding.check},
                        {"severity", nameOf(finding.severity)},
                        {"keys", listValue(finding.keys)},
                        {"message", finding.message},
                        {"why", finding.why},
                        {"remedy", finding.remedy},
                        {"element", valueOrNone(finding.element)},
                        {"peers", listValue(finding.peers)}});
}

} // namespace wscope::cli
