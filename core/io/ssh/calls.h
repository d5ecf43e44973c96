#pragma once

#include "core/base/digest.h"
#include "core/io/ssh/connection.h"
#include "core/io/ssh/wire.h"

/// A call is a struct of arguments, with a `name` and the type of its `Reply`. It may have a `Part`, for what comes
/// before the reply, and say that it `writesFiles`.
namespace wscope::ssh {

struct Nothing {};

template <typename Call>
struct PartOf {
    using Type = Nothing;
};

template <typename Call>
    requires requires { typename Call::Part; }
struct PartOf<Call> {
    using Type = Call::Part;
};

template <typename Call>
using OnPart = std::function<void(typename PartOf<Call>::Type)>;

/// The name has a digest of the types' forms, so a program of another version refuses what it would misread.
template <typename Call>
const std::string& nameOnWire()
{
    static const std::string name = std::string(Call::name) + "/" +
                                    Sha256()
                                        .addField(wire::Codec<Call>::form())
                                        .addField(wire::Codec<typename Call::Reply>::form())
                                        .addField(wire::Codec<typename PartOf<Call>::Type>::form())
                                        .finish()
                                        .substr(0, 8);
    return name;
}

template <typename Call>
Call::Reply ask(Link& link, const Call& call, const Job& job, const OnPart<Call>& onPart = {})
{
    const auto takePart = [&](std::string_view bytes) {
        wire::require(onPart != nullptr);
        onPart(wire::decode<typename PartOf<Call>::Type>(bytes));
    };
    constexpr bool writesFiles = requires { Call::writesFiles; };
    return wire::decode<typename Call::Reply>(
        link.call(nameOnWire<Call>(), wire::encode(call), job, takePart, writesFiles));
}

/// Connects if need be. An error names its place as seen from here.
template <typename Call>
Call::Reply ask(const Host& host, const Call& call, const Job& job, const OnPart<Call>& onPart = {})
{
    try {
        return ask(*linkTo(host), call, job, onPart);
    } catch (const Error& error) {
        throw seenFromHere(error, host);
    }
}

template <typename Call>
void answer(Handlers& handlers, typename Call::Reply (*work)(const Call&, const Caller&))
{
    handlers[nameOnWire<Call>()] = [work](std::string_view request, const Caller& caller) {
        return wire::encode(work(wire::decode<Call>(request), caller));
    };
}

} // namespace wscope::ssh
