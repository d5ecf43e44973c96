#include "core/analysis/spectra/lanczos.h"

#include "core/kernels/eigenvalues.h"

#include <cmath>
#include <random>

namespace wscope::spectra {
namespace {

using Block = Dense<float>;

/// The passes end once none of the values grows by more than this share of itself.
constexpr double tolerance = 1e-3;
/// Below this share of the largest singular value, squaring in float32 has cost a value its digits.
constexpr double faint = 0.02;
constexpr std::size_t mostPasses = 200;

std::size_t mostBlocksFor(std::size_t columns, std::size_t width)
{
    constexpr std::size_t basisBytes = 32 << 20;
    constexpr std::size_t mostDirections = 512;
    return std::max<std::size_t>(4, std::min(basisBytes / (columns * width * sizeof(float)), mostDirections / width));
}

Block randomBlock(std::size_t rows, std::size_t columns)
{
    std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): the same start gives the same result each time.
    Block block(rows, columns);
    for (float& value : block.values) {
        value = static_cast<float>(random()) / static_cast<float>(std::minstd_rand::max()) - 0.5F;
    }
    return block;
}

/// Makes the columns orthonormal. A direction whose squared length is under `least` becomes a column of zeros.
Block normalised(const Block& block, double least)
{
    const Dense<double> wide = widened(block);
    const Eigensystem system = eigensystemOf(innerProducts(wide, wide).values.data(), block.width, block.width, true);
    least = std::max(least, 1e-12 * system.values.front());
    Block turn(block.width, block.width);
    for (std::size_t i = 0; i < turn.values.size(); ++i) {
        const double square = system.values[i % block.width];
        turn.values[i] = square > least ? static_cast<float>(system.vectors[i] / std::sqrt(square)) : 0;
    }
    Block out(block.rows, block.width);
    addProduct(block, turn, out);
    return out;
}

/// Orthonormal blocks V, and VᵀAᵀAV, whose eigenvalues approach those of AᵀA from below.
class Basis {
public:
    Basis(std::size_t width, std::size_t mostBlocks)
        : m_width(width), m_projected(width * mostBlocks, width * mostBlocks)
    {
    }

    std::size_t blocks() const { return m_blocks.size(); }

    /// Adds what is new in `block`, and returns AᵀA times that.
    Block extend(Block block, const StreamedMatrix& matrix, const Job& job)
    {
        // The second round removes what rounding left over from the first.
        for (const double least : {1e-60, 0.01}) {
            for (const Block& earlier : m_blocks) {
                Block overlap = innerProducts(earlier, block);
                std::ranges::transform(overlap.values, overlap.values.begin(), std::negate());
                addProduct(earlier, overlap, block);
            }
            block = normalised(block, least);
        }
        Block image = matrix.gramTimes(block, job);
        const std::size_t firstRow = m_blocks.size() * m_width;
        m_blocks.push_back(std::move(block));
        for (std::size_t i = 0; i < m_blocks.size(); ++i) {
            const Block overlap = innerProducts(image, m_blocks[i]);
            for (std::size_t row = 0; row < m_width; ++row) {
                std::copy_n(&overlap.values[row * m_width], m_width, &m_projected.at(firstRow + row, i * m_width));
            }
        }
        return image;
    }

    Eigensystem solve(bool withVectors) const
    {
        return eigensystemOf(m_projected.values.data(), blocks() * m_width, m_projected.width, withVectors);
    }

    /// The best guess at the leading eigenvectors, as one block.
    Block leadingVectors() const
    {
        const Eigensystem system = solve(true);
        Block vectors(m_blocks.front().rows, m_width);
        Block weights(m_width, m_width);
        for (std::size_t i = 0; i < blocks(); ++i) {
            for (std::size_t row = 0; row < m_width; ++row) {
                std::copy_n(&system.vectors[(i * m_width + row) * system.values.size()], m_width, &weights.at(row, 0));
            }
            addProduct(m_blocks[i], weights, vectors);
        }
        return vectors;
    }

    void clear() { m_blocks.clear(); }

private:
    std::size_t m_width;
    std::vector<Block> m_blocks;
    Dense<double> m_projected;
};

bool haveSettled(const std::vector<double>& before, const std::vector<double>& now)
{
    const double floor = faint * faint * now.front();
    return std::ranges::equal(before, now, [&](double earlier, double later) {
        return later - earlier <= 2 * tolerance * std::max(later, floor);
    });
}

/// Measures the matrix along these vectors in double precision, which brings out the faint values.
Leading refined(const StreamedMatrix& matrix, const Block& vectors, std::size_t count, const Job& job)
{
    Eigensystem system =
        eigensystemOf(matrix.gramWithin(vectors, job).values.data(), vectors.width, vectors.width, true);
    Block turn(vectors.width, vectors.width);
    std::ranges::copy(system.vectors, turn.values.begin());
    system.values.resize(count);
    Leading leading{std::move(system.values), Block(vectors.rows, vectors.width)};
    addProduct(vectors, turn, leading.vectors);
    return leading;
}

} // namespace

std::uint64_t lanczosBytes(std::size_t columns, std::size_t count)
{
    constexpr std::size_t workingBlocks = 8;
    const std::size_t width = roundUp(count, simd::productWidth);
    const std::size_t blocks = mostBlocksFor(columns, width);
    return (blocks + workingBlocks) * columns * width * sizeof(float) +
           3 * blocks * width * blocks * width * sizeof(double);
}

Leading leadingByLanczos(const StreamedMatrix& matrix, std::size_t count, bool withVectors, const Job& job)
{
    Block next = randomBlock(matrix.columns(), count);
    const std::size_t mostBlocks = mostBlocksFor(next.rows, next.width);
    Basis basis(next.width, mostBlocks);
    std::vector<double> before;
    for (std::size_t pass = 0; pass < mostPasses; ++pass) {
        next = basis.extend(std::move(next), matrix, job);
        std::vector<double> squares = basis.solve(false).values;
        squares.resize(count);
        // A random start can miss a direction that stands only a little above the rest, so it gets a few passes.
        if (basis.blocks() >= 4 && haveSettled(before, squares)) {
            const bool isPlain = !withVectors && squares.back() > faint * faint * squares.front();
            return isPlain ? Leading{squares, {}} : refined(matrix, basis.leadingVectors(), count, job);
        }
        before = std::move(squares);
        if (basis.blocks() == mostBlocks) {
            next = basis.leadingVectors();
            basis.clear();
        }
    }
    throw Error(ErrorKind::Unsupported, "", "the singular values did not settle", "ask for the full spectrum");
}

} // namespace wscope::spectra
