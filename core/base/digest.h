#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct evp_md_ctx_st; // NOLINT(readability-identifier-naming): OpenSSL's name.

namespace wscope {

class Sha256 {
public:
    Sha256();

    Sha256& add(std::span<const std::byte> bytes);
    /// Adds a text with its length, so that no two lists of texts hash alike.
    Sha256& addField(std::string_view text);
    /// Returns the digest in hexadecimal. Nothing may be added afterwards.
    std::string finish();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> m_context;
};

} // namespace wscope
