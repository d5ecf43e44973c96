#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace wscope {

/// Both return false if the other end has gone.
bool readAll(int descriptor, std::span<char> out);
bool writeAll(int descriptor, std::string_view bytes);

/// A program whose standard input and output are one stream to us, and whose errors are kept.
class ChildProcess {
public:
    struct End {
        int status = -1;
        std::string errors; // the last few kilobytes
        std::string lastError;
    };

    /// `variables`, as NAME=VALUE, are added to our own.
    ChildProcess(std::vector<std::string> words, std::vector<std::string> variables);
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    bool readAll(std::span<char> out) const;
    bool writeAll(std::string_view bytes) const;
    /// Ends the stream in both directions, which wakes a thread that reads it.
    void hangUp() const;
    /// Only before `wait`.
    void terminate() const;
    /// Once only.
    End wait() const;

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> m_errors;
    int m_stream = -1;
    int m_process = 0;
};

} // namespace wscope
