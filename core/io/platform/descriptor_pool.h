#pragma once

#include <memory>
#include <string>

namespace wscope {

/// An open file, closed when the last reader lets go of it.
class Descriptor {
public:
    explicit Descriptor(int number) : m_number(number) {}
    ~Descriptor();
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    int number() const { return m_number; }

private:
    int m_number;
};

using DescriptorPtr = std::shared_ptr<const Descriptor>;

/// Opens a file for reading and keeps it open until enough newer ones have displaced it, so callers hold only a
/// weak pointer between reads. Returns null, with errno set, if the system refuses.
DescriptorPtr openPooled(const std::string& path);
void closePooled(const DescriptorPtr& descriptor);

} // namespace wscope
