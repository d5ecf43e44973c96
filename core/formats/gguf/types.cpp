#include "core/formats/gguf/types.h"

#include <algorithm>

namespace wscope::gguf {
namespace {

using enum DType;
using Numbered = std::pair<std::uint32_t, DType>;

constexpr auto tensorTypes = std::to_array<Numbered>({
    {0, Float32},   {1, Float16}, {2, Q4_0},     {3, Q4_1},   {6, Q5_0},    {7, Q5_1},     {8, Q8_0},
    {9, Q8_1},      {10, Q2_K},   {11, Q3_K},    {12, Q4_K},  {13, Q5_K},   {14, Q6_K},    {15, Q8_K},
    {16, IQ2_XXS},  {17, IQ2_XS}, {18, IQ3_XXS}, {19, IQ1_S}, {20, IQ4_NL}, {21, IQ3_S},   {22, IQ2_S},
    {23, IQ4_XS},   {24, Int8},   {25, Int16},   {26, Int32}, {27, Int64},  {28, Float64}, {29, IQ1_M},
    {30, BFloat16}, {34, TQ1_0},  {35, TQ2_0},   {39, MXFP4}, {40, NVFP4},  {41, Q1_0},    {42, Q2_0},
});

} // namespace

DType dtypeNumbered(std::uint32_t number)
{
    const auto* found = std::ranges::find(tensorTypes, number, &Numbered::first);
    return found == tensorTypes.end() ? Unknown : found->second;
}

std::optional<std::uint32_t> numberOf(DType dtype)
{
    const auto* found = std::ranges::find(tensorTypes, dtype, &Numbered::second);
    return found == tensorTypes.end() ? std::nullopt : std::optional(found->first);
}

} // namespace wscope::gguf
