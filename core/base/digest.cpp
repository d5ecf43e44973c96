#include "core/base/digest.h"

#include <array>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <new>
#include <openssl/evp.h>

namespace wscope {

Sha256::Sha256() : m_context(EVP_MD_CTX_new(), EVP_MD_CTX_free)
{
    if (!m_context || EVP_DigestInit_ex(m_context.get(), EVP_sha256(), nullptr) != 1) {
        throw std::bad_alloc();
    }
}

Sha256& Sha256::add(std::span<const std::byte> bytes)
{
    EVP_DigestUpdate(m_context.get(), bytes.data(), bytes.size());
    return *this;
}

Sha256& Sha256::addField(std::string_view text)
{
    const std::array<std::uint64_t, 1> length{text.size()};
    return add(std::as_bytes(std::span(length))).add(std::as_bytes(std::span(text)));
}

std::string Sha256::finish()
{
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(m_context.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

} // namespace wscope
