#include "core/base/json.h"
#include "core/base/text.h"
#include "core/io/input_errors.h"
#include "core/io/platform/process.h"
#include "core/io/remote/aws.h"
#include "core/io/remote/environment.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <map>
#include <mutex>

namespace wscope::remote {
namespace {

using Clock = std::chrono::system_clock;
/// A setting that is indented under another is named after both: "s3.addressing_style".
using Section = std::map<std::string, std::string>;

/// Returns whether the file has the section.
bool readSection(const std::string& path, const std::string& name, Section& section)
{
    const std::string text = settingsFile(path);
    bool found = false;
    bool inside = false;
    std::string parent;
    std::size_t parentIndent = 0;
    for (const std::string_view whole : split(text, '\n')) {
        const std::string_view line = trim(whole);
        const std::size_t equals = line.find('=');
        if (line.starts_with('[')) {
            inside = replaceAll(trim(line.substr(1, line.find(']') - 1)), "\"", "") == name;
            found = found || inside;
            parent.clear();
        } else if (inside && equals != std::string_view::npos && !line.starts_with('#') && !line.starts_with(';')) {
            const std::string key = toLower(trim(line.substr(0, equals)));
            const std::string_view value = trim(line.substr(equals + 1));
            if (const std::size_t indent = whole.find_first_not_of(" \t"); !parent.empty() && indent > parentIndent) {
                section[fmt::format("{}.{}", parent, key)] = value;
            } else {
                section[key] = value;
                parent = value.empty() ? key : "";
                parentIndent = indent;
            }
        }
    }
    return found;
}

std::string configFile()
{
    return pathVariable({"AWS_CONFIG_FILE"}, "~/.aws/config");
}

Section readProfile(const std::string& name)
{
    Section profile;
    bool found = name == "default" && readSection(configFile(), name, profile);
    found = readSection(configFile(), "profile " + name, profile) || found;
    found = readSection(pathVariable({"AWS_SHARED_CREDENTIALS_FILE"}, "~/.aws/credentials"), name, profile) || found;
    if (!found && name != "default") {
        throw Error(ErrorKind::Invalid, "AWS_PROFILE", fmt::format("there is no profile called {}", inQuotes(name)),
                    "check its spelling against ~/.aws/config and ~/.aws/credentials");
    }
    return profile;
}

/// The keys that a credential_process last gave.
struct ProcessKeys {
    std::string command;
    Value answer;
    Clock::time_point renewal;
};

std::mutex processMutex;
ProcessKeys processKeys;

Clock::time_point renewalOf(const Value& answer)
{
    // It is in UTC, as "2026-01-31T12:00:00Z". Should it be read wrongly, S3's refusal renews the keys.
    const std::string& time = answer["Expiration"].text();
    if (time.size() < 19) {
        return Clock::time_point::max();
    }
    const std::string compact = replaceAll(time.substr(0, 10), "-", "") + " " + time.substr(11, 8) + " GMT";
    const Clock::time_point end = Clock::from_time_t(curl_getdate(compact.c_str(), nullptr));
    return std::max(end - std::chrono::minutes(5), Clock::now() + std::chrono::seconds(5));
}

Value keysFromProcess(const std::string& command)
{
    const std::scoped_lock lock(processMutex);
    if (processKeys.command != command || Clock::now() >= processKeys.renewal) {
        const ProgramResult result = runProgram({"/bin/sh", "-c", command});
        Value answer;
        // A parser's message would quote the keys.
        failureOf([&] { answer = parseJson(result.output, "credential_process"); });
        if (!result.succeeded || answer["Version"] != Value(1) || answer["AccessKeyId"].text().empty()) {
            throw Error(ErrorKind::Invalid, "credential_process", "it gave no keys",
                        "run the command of the AWS profile yourself, to see why");
        }
        processKeys = {command, answer, renewalOf(answer)};
    }
    return processKeys.answer;
}

AwsSettings keysOf(Section& profile, const std::string& name)
{
    if (const std::string key = firstVariable({"AWS_ACCESS_KEY_ID"}); !key.empty()) {
        return {key, firstVariable({"AWS_SECRET_ACCESS_KEY"}), firstVariable({"AWS_SESSION_TOKEN"})};
    }
    for (const char* other : {"role_arn", "sso_session", "sso_start_url", "login_session"}) {
        if (profile.contains(other)) {
            throw Error(
                ErrorKind::Unsupported, "the AWS profile " + inQuotes(name),
                fmt::format("it signs in by {}, which is not read", other),
                fmt::format("make another with credential_process = aws configure export-credentials --profile {}",
                            name));
        }
    }
    if (profile["aws_access_key_id"].empty() && !profile["credential_process"].empty()) {
        const Value keys = keysFromProcess(profile["credential_process"]);
        return {keys["AccessKeyId"].text(), keys["SecretAccessKey"].text(), keys["SessionToken"].text()};
    }
    return {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]};
}

std::string endpointOf(Section& profile)
{
    if (toLower(firstVariable({"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}, profile["ignore_configured_endpoint_urls"])) ==
        "true") {
        return {};
    }
    Section services;
    if (const std::string& name = profile["services"];
        !name.empty() && !readSection(configFile(), "services " + name, services)) {
        throw Error(ErrorKind::Invalid, configFile(),
                    fmt::format("the profile names services {}, which it lacks", inQuotes(name)), "add that section");
    }
    const std::string& own = services["s3.endpoint_url"];
    std::string endpoint =
        firstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, own.empty() ? profile["endpoint_url"] : own);
    endpoint.erase(endpoint.find_last_not_of('/') + 1);
    return endpoint;
}

} // namespace

AwsSettings awsSettings()
{
    const std::string name = firstVariable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
    Section profile = readProfile(name);
    AwsSettings settings = keysOf(profile, name);
    if (!settings.accessKey.empty() && settings.secretKey.empty()) {
        throw Error(ErrorKind::Invalid, "", "there is an AWS access key, but no secret key", "give both");
    }
    settings.region =
        firstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}, profile.try_emplace("region", "us-east-1").first->second);
    settings.endpoint = endpointOf(profile);
    settings.addressingStyle = toLower(profile["s3.addressing_style"]);
    settings.certificates = pathVariable({"AWS_CA_BUNDLE"}, profile["ca_bundle"]);
    return settings;
}

void forgetAwsKeys()
{
    const std::scoped_lock lock(processMutex);
    processKeys = {};
}

} // namespace wscope::remote
