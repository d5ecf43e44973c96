#pragma once

#include <QObject>
#include <functional>
#include <memory>
#include <vector>

namespace wscope::ui::test {

using MakeSuite = std::function<std::unique_ptr<QObject>()>;

/// Every test class, so that one executable can run them all.
inline std::vector<MakeSuite>& suites()
{
    static std::vector<MakeSuite> all;
    return all;
}

/// Define one of these beside a test class.
template <typename Suite>
struct Registered {
    Registered()
    {
        suites().emplace_back([] { return std::make_unique<Suite>(); });
    }
};

} // namespace wscope::ui::test
